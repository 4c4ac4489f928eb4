package flows

import (
	"math"
	"testing"
	"time"

	"evenping/bpf"
)

func TestTheGapIsThatOfTheNumberedPackets(t *testing.T) {
	const frame = 50 * time.Millisecond
	for name, c := range map[string]struct {
		packets, stallAt int
		want             time.Duration
	}{
		"a full ring": {packets: 200, want: frame},
		"a stall":     {packets: 200, stallAt: 170, want: frame},
		"too few":     {packets: 16, want: 0},
	} {
		var timing bpf.CTiming
		departure := uint32(math.MaxUint32 - 8_000_000) // it wraps around
		for sequence := 1; sequence <= c.packets; sequence++ {
			departure += uint32(frame.Microseconds())
			if sequence == c.stallAt {
				departure += 400_000
			}
			timing.Sent[sequence%len(timing.Sent)] = uint64(sequence)<<32 | uint64(departure)
		}
		if got := numberedGap(&timing); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestLossIsCountedFromSweepToSweepAcrossAWrap(t *testing.T) {
	var (
		udp, tcp           entry
		udpValue, tcpValue bpf.CFlow
	)
	tcp.key.Protocol = bpf.CProtocolPROTOCOL_TCP
	udpValue.Timing.Form = 65535<<48 | 65500<<32
	tcpValue.Timing.Tcp.Sent = 65500
	udp.update(&udpValue, time.Second)
	tcp.update(&tcpValue, time.Second)
	if udp.Numbered != 0 || udp.Lost != 0 || tcp.Numbered != 0 {
		t.Errorf("the first sweep counts %+v and %+v", udp, tcp)
	}

	udpValue.Timing.Form = 2<<48 | 14<<32
	tcpValue.Timing.Tcp.Sent += 47
	tcpValue.Timing.Tcp.Resent += 3
	udp.update(&udpValue, 2*time.Second)
	tcp.update(&tcpValue, 2*time.Second)
	for _, f := range []entry{udp, tcp} {
		if f.Numbered != 50 || f.Lost != 3 {
			t.Errorf("%d of %d are lost, want 3 of 50", f.Lost, f.Numbered)
		}
	}
}
