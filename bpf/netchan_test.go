package bpf_test

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/cilium/ebpf"

	"evenping/bpf"
	"evenping/bpf/bpftest"
)

// datagramWith is a datagram of two numbers and more bytes.
func datagramWith(first, second uint32, more string) []byte {
	data := append(datagram(first, second), more...)
	binary.BigEndian.PutUint16(data, uint16(4+len(data)))
	return data
}

func TestEachQuake2HeaderIsTimed(t *testing.T) {
	const (
		reliable = 1 << 31
		fragment = 1 << 30
	)
	for name, form := range map[string]struct {
		flags uint32
		// rest follows the acknowledgement.
		rest string
		// Each side sends so many datagrams with one sequence number.
		copies int
	}{
		"id and QuakeWorld, with a qport of two bytes": {0, "\x92\x10move", 1},
		"R1Q2 and Q2PRO, with one of one byte":         {0, "\x92move", 1},
		"a keep-alive without a qport":                 {0, "", 1},
		"reliable messages":                            {reliable, "\x92move", 1},
		"duplicates":                                   {0, "\x92move", 3},
		"Q2PRO's fragments":                            {reliable | fragment, "\x92\x00\x80part", 2},
	} {
		t.Run(name, func(t *testing.T) {
			const packets = 40
			g := newGame(t, bpf.CFormatFORMAT_NETCHAN, false)
			for n := uint32(1); n <= packets; n++ {
				for range form.copies {
					g.send(g.toClient(datagram(n|form.flags, 6*n)))
				}
				for range form.copies {
					g.receive(g.fromClient(datagramWith(6*n|form.flags, n|form.flags&reliable, form.rest)))
				}
			}
			// The first acknowledgement only says where the client is.
			g.wantSamples(packets-1, "at the end")
		})
	}
}

func TestARuleForAnyClientLearnsOnlyFromGamePackets(t *testing.T) {
	const outOfBand = 0xffffffff
	g := newGame(t, bpf.CFormatFORMAT_NETCHAN, false)
	delays := g.objects.Maps[bpf.CMapDelays]
	own := g.flowKey()
	own.Server = [16]byte{}
	bpftest.Must(t, delays.Delete(own))
	wantFlow := func(want bool, when string) {
		t.Helper()
		err := g.objects.Maps[bpf.CMapFlows].Lookup(g.flowKey(), new(bpf.CFlow))
		if errors.Is(err, ebpf.ErrKeyNotExist) == want {
			t.Fatalf("%s: looking for the flow gives %v", when, err)
		}
	}

	g.send(g.toClient(datagram(1, 0)))
	wantFlow(false, "without a rule")

	bpftest.Must(t, delays.Put(bpf.CFlowKey{GamePort: gamePort, Protocol: g.protocol}, bpf.CRule{}))
	g.receive(g.fromClient(datagram(1, 0)))
	g.send(g.toClient(datagramWith(outOfBand, 0, "print\n")))
	wantFlow(false, "after a stranger's packet and the answer to a query")

	g.send(g.toClient(datagram(2, 0)))
	wantFlow(true, "after a game packet")
}
