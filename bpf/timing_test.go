package bpf_test

import (
	"testing"

	"evenping/bpf"
)

// All of these have a sequence (4) from the server, and a sequence (4) and an acknowledgement (4) from the client.
var widths = map[string]struct {
	format bpf.CFormat
	bits   int
}{
	"8 bits":  {1008, 8},
	"10 bits": {1010, 10},
	"16 bits": {1016, 16},
	"24 bits": {1024, 24},
	"30 bits": {bpf.CFormatFORMAT_NETCHAN, 30},
	"32 bits": {1032, 32},
}

// forEachWidth passes the test a function that cuts a number to the width.
func forEachWidth(t *testing.T, test func(t *testing.T, g *game, wrap func(int) uint32)) {
	for name, width := range widths {
		t.Run(name, func(t *testing.T) {
			wrap := func(n int) uint32 { return uint32(uint64(n) & (1<<width.bits - 1)) }
			test(t, newGame(t, width.format, false), wrap)
		})
	}
}

func (g *game) wantSamples(want uint64, when string) {
	g.t.Helper()
	if got := g.timing().Count; got != want {
		g.t.Fatalf("%s: %d samples, want %d", when, got, want)
	}
}

func TestEveryRoundTripIsTimedAcrossAWrap(t *testing.T) {
	forEachWidth(t, func(t *testing.T, g *game, wrap func(int) uint32) {
		// The narrow widths go round more than once. The client wraps later than the server, and is 3 packets behind.
		const (
			first    = -20
			packets  = 2200
			inFlight = 3
		)
		for n := first; n < first+inFlight; n++ {
			g.send(g.toClient(datagram(wrap(n))))
		}
		for i := range packets {
			n := first + i
			g.send(g.toClient(datagram(wrap(n + inFlight))))
			g.receive(g.fromClient(datagram(wrap(n-10), wrap(n))))
			// The first acknowledgement only says where the client is.
			if got := g.timing().Count; got != uint64(i) {
				t.Fatalf("after the acknowledgement of %d: %d samples, want %d", wrap(n), got, i)
			}
		}
	})
}

func TestWhatIsOlderThanAWrapGivesNoSample(t *testing.T) {
	forEachWidth(t, func(_ *testing.T, g *game, wrap func(int) uint32) {
		for n := -3; n <= 3; n++ {
			g.send(g.toClient(datagram(wrap(n))))
		}
		g.receive(g.fromClient(datagram(wrap(-1), wrap(-3))))
		g.receive(g.fromClient(datagram(wrap(0), wrap(1))))
		g.wantSamples(1, "after the wrap")
		g.receive(g.fromClient(datagram(wrap(1), wrap(-1))))
		g.wantSamples(1, "after an old acknowledgement")
		g.receive(g.fromClient(datagram(wrap(-2), wrap(2))))
		g.wantSamples(1, "after an old packet of the client")
		g.receive(g.fromClient(datagram(wrap(2), wrap(3))))
		g.wantSamples(2, "after a new one")
	})
}

func TestOnlyTheClientsOwnMisfitsStopTheSamples(t *testing.T) {
	const (
		packets   = 20
		neverSent = 5000
	)
	for name, c := range map[string]struct {
		// A packet that fits comes so far after the misfit before it in the client's sequence.
		step uint32
		want uint64
	}{
		"forged": {step: 0, want: packets - 1},
		"own":    {step: 1, want: 0},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame(t, bpf.CFormatFORMAT_NETCHAN, false)
			sequence := uint32(1)
			for n := range uint32(packets) {
				g.send(g.toClient(datagram(n)))
				g.receive(g.fromClient(datagram(sequence, neverSent)))
				sequence += c.step
				g.receive(g.fromClient(datagram(sequence, n)))
				sequence++
			}
			g.wantSamples(c.want, "among misfits")

			for n := range uint32(packets) {
				g.send(g.toClient(datagram(packets + n)))
				g.receive(g.fromClient(datagram(sequence+n, packets+n)))
			}
			if more := g.timing().Count - c.want; more < packets-8 {
				t.Errorf("%d samples after the misfits have ended", more)
			}
		})
	}
}

func TestSequenceZeroCountsOnlyIfItWasSent(t *testing.T) {
	forEachWidth(t, func(_ *testing.T, g *game, wrap func(int) uint32) {
		g.send(g.toClient(datagram(wrap(-1))))
		g.receive(g.fromClient(datagram(1, wrap(-1))))
		g.receive(g.fromClient(datagram(2, 0)))
		g.wantSamples(0, "before 0 is sent")
		g.send(g.toClient(datagram(0)))
		g.receive(g.fromClient(datagram(3, 0)))
		g.wantSamples(1, "after 0 is sent")
	})
}

func TestBitsBeyondTheWidthAreIgnored(t *testing.T) {
	forEachWidth(t, func(_ *testing.T, g *game, wrap func(int) uint32) {
		flags := ^wrap(-1)
		g.send(g.toClient(datagram(5 | flags)))
		g.send(g.toClient(datagram(6)))
		g.receive(g.fromClient(datagram(1|flags, 5)))
		g.receive(g.fromClient(datagram(2, 6|flags)))
		g.wantSamples(1, "after two acknowledgements")
	})
}

func TestTCPIsTimedAcrossAWrap(t *testing.T) {
	const size = 100
	const segments = 10
	g := newGame(t, bpf.CFormatFORMAT_TCP, false)
	sequence := uint32(1<<32 - size*segments/2) // one segment ends at 0
	for range segments {
		g.send(g.toClient(segment(sequence, 1, size)))
		sequence += size
		g.receive(g.fromClient(segment(1, sequence, 0)))
	}
	g.wantSamples(segments, "after the wrap")
	if resent := g.timing().Tcp.Resent; resent != 0 {
		t.Errorf("%d segments count as sent again", resent)
	}
}

func TestLostAndSkippedPacketsAreCounted(t *testing.T) {
	forEachWidth(t, func(t *testing.T, g *game, wrap func(int) uint32) {
		for n := -5; n <= 25; n++ {
			g.send(g.toClient(datagram(wrap(n))))
		}
		g.send(g.toClient(datagram(wrap(30)))) // the numbers before it were never used
		packets := []struct{ sequence, acknowledged int }{{-2, -5}, {-1, -4}, {2, -1}, {2, 0}, {3, 25}, {4, 30}}
		for _, packet := range packets {
			g.receive(g.fromClient(datagram(wrap(packet.sequence), wrap(packet.acknowledged))))
		}
		timing := g.timing()
		numbered := uint16(timing.Form >> 32)
		lost := uint16(timing.Form >> 48)
		if numbered != 7 || lost != 2 {
			t.Errorf("%d of %d packets count as lost, want 2 of 7", lost, numbered)
		}
		for i, want := range []uint64{0, 2, 15, 0} {
			if skipped := timing.Samples[i] >> 56; skipped != want {
				t.Errorf("sample %d has skipped %d packets, want %d", i, skipped, want)
			}
		}
	})
}
