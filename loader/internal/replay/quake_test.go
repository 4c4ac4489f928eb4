package replay

import (
	"slices"
	"testing"
	"time"

	"evenping/balancer"
)

// The Quake formats are written twice: in C for a game that is named, and in Go for format = "auto".
func TestTheKernelAndUserSpaceTimeQuakeFormatsAlike(t *testing.T) {
	k := newKernel(t)
	compared := map[string]bool{}
	for _, tr := range slices.Concat(captures(t), imitations()) {
		if !tr.isReadInKernel() || tr.sampledFormat() == "" {
			continue
		}
		compared[tr.format] = true
		variants := map[string][]packet{"as it is": tr.packets, "with markers": withMarkers(tr.packets)}
		for variant, packets := range variants {
			t.Run(tr.name+" "+variant, func(t *testing.T) {
				inKernel := slices.Concat(k.replay(t, tr.format, packets, closeSweeps)...)
				_, inUserSpace := track(tr.sampledFormat(), k.copiedHeads(t, packets))
				// Each needs a few packets before its first sample, and not the same number.
				const start = 3
				if same := commonEnd(inKernel, inUserSpace); same < max(len(inKernel), len(inUserSpace), 20)-start {
					t.Errorf("of the kernel's %d samples and user space's %d, only the last %d are the same",
						len(inKernel), len(inUserSpace), same)
				}
			})
		}
	}
	if !compared["quake3"] || !compared["netchan"] || !compared["goldsrc"] {
		t.Errorf("only %v are compared", compared)
	}
}

// withMarkers puts a split packet before every fifth. What follows its marker looks like that packet's header.
func withMarkers(packets []packet) (marked []packet) {
	for i, p := range packets {
		if i%5 == 4 && len(p.payload) > 4 {
			marked = append(marked, packet{
				at:         (packets[i-1].at + p.at) / 2,
				fromClient: p.fromClient,
				payload:    slices.Concat([]byte{0xfe, 0xff, 0xff, 0xff}, p.payload[4:]),
			})
		}
		marked = append(marked, p)
	}
	return marked
}

// commonEnd counts the last samples in which both agree. The kernel counts in microseconds.
func commonEnd(a, b []balancer.Sample) (count int) {
	near := func(x, y time.Duration) bool { return (x - y).Abs() <= 2*time.Microsecond }
	for count < min(len(a), len(b)) {
		x := a[len(a)-1-count]
		y := b[len(b)-1-count]
		if !near(x.Least, y.Least) || !near(x.Most, y.Most) {
			break
		}
		count++
	}
	return count
}
