package bpf_test

import (
	"errors"
	"testing"

	"github.com/cilium/ebpf"

	"evenping/bpf"
)

// padded is a frame as a bridge gets it from the wire. Ethernet pads to 60 bytes, and some devices add more.
func padded(frame []byte) []byte {
	return append(frame, make([]byte, max(4, 60-len(frame)))...)
}

// withoutIPLength is a frame as BIG TCP makes it, where the length does not fit the IP header.
func withoutIPLength(frame []byte) []byte {
	at := ethernetLen + 2
	if ipVersion := frame[ethernetLen] >> 4; ipVersion == 6 {
		at = ethernetLen + 4
	}
	clear(frame[at : at+2])
	return frame
}

func forEachIPVersion(t *testing.T, format bpf.CFormat, test func(*testing.T, *game)) {
	t.Run("IPv4", func(t *testing.T) { test(t, newGame(t, format, false)) })
	t.Run("IPv6", func(t *testing.T) { test(t, newGame(t, format, true)) })
}

func TestPaddingIsNotTCPData(t *testing.T) {
	forEachIPVersion(t, bpf.CFormatFORMAT_TCP, func(t *testing.T, g *game) {
		g.send(padded(g.toClient(segment(1000, 1, 0))))
		err := g.objects.Maps[bpf.CMapFlows].Lookup(g.flowKey(), new(bpf.CFlow))
		if !errors.Is(err, ebpf.ErrKeyNotExist) {
			t.Errorf("a bare acknowledgement has made a flow: %v", err)
		}

		const messages = 5
		sequence := uint32(1000)
		for range messages {
			g.send(padded(g.toClient(segment(sequence, 1, 0))))
			g.send(padded(g.toClient(segment(sequence, 1, 2))))
			sequence += 2
			g.receive(padded(g.fromClient(segment(1, sequence, 0))))
		}
		if resent := g.timing().Tcp.Resent; resent != 0 {
			t.Errorf("%d segments count as sent again", resent)
		}
		g.wantSamples(messages, "after padded segments")
	})
}

func TestPaddingIsNotUDPPayload(t *testing.T) {
	forEachIPVersion(t, bpf.CFormatFORMAT_NETCHAN, func(_ *testing.T, g *game) {
		g.send(g.toClient(datagram(1<<30 - 1)))
		g.receive(g.fromClient(datagram(1, 1<<30-1)))

		g.send(padded(g.toClient(datagram())))
		g.receive(g.fromClient(datagram(2, 0)))
		g.wantSamples(0, "after a server's packet without a sequence")

		g.send(g.toClient(datagram(0)))
		g.receive(padded(g.fromClient(datagram(3))))
		g.wantSamples(0, "after a client's packet without an acknowledgement")

		g.receive(padded(g.fromClient(datagram(4, 0))))
		g.wantSamples(1, "after a whole one")
	})
}

func TestWithoutAnIPLengthTheFrameTells(t *testing.T) {
	forEachIPVersion(t, bpf.CFormatFORMAT_TCP, func(_ *testing.T, g *game) {
		g.send(withoutIPLength(g.toClient(segment(1000, 1, 3000))))
		g.receive(g.fromClient(segment(1, 4000, 0)))
		g.wantSamples(1, "after a large segment")
	})
}
