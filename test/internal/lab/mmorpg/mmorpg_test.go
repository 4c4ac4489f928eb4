package mmorpg

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/test/internal/rig"
	"evenping/test/internal/workload"
)

func TestABadPlanIsRefusedWithItsCause(t *testing.T) {
	for want, plan := range map[string]Plan{
		`no study "tahoe": choose from bulk,`: {Studies: []string{"udp", "tahoe"}, Repeats: 1, Seconds: 5},
		"not 0 and 5":                         {Studies: Studies, Seconds: 5},
		"not 1 and 4":                         {Studies: Studies, Repeats: 1, Seconds: 4},
	} {
		plan.Dir = t.TempDir()
		if err := plan.Run(t.Context(), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheSpanIsCountedAndAMissingMessageIsSlow(t *testing.T) {
	start := time.Now()
	at := func(n time.Duration) time.Time { return start.Add(n * ms) }
	got := count([]workload.Delivery{
		{Size: 1, Sent: at(-50), Arrived: at(-10)},
		{Size: 10, Sent: at(-20), Arrived: at(20)},
		{Size: 100, Sent: at(0), Arrived: at(40)},
		{Size: 1000, Sent: at(990), Arrived: at(1040)},
		{Size: 10_000, Sent: at(999)},
		{Size: 100_000, Sent: at(1000)},
	}, rig.Span{From: start, To: at(1000)}, at(1000).Add(slowDelay))

	want := tally{
		delays:    []time.Duration{40 * ms, 50 * ms, slowDelay + ms},
		offered:   11_100 + 3*workload.Header,
		delivered: 110 + 2*workload.Header,
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(want)); diff != "" {
		t.Error(diff)
	}
	if percent := slowPercent(got.delays); int(percent) != 33 {
		t.Errorf("%g%% are slow, want one in three", percent)
	}
}

func TestATableHasMeansIntervalsAndThePapersFigures(t *testing.T) {
	pair := func(near, far figure) outcome {
		return outcome{
			{Lowest: near, Highest: near + 1, Segments: 300, Retransmitted: 2},
			{Lowest: far - 1, Highest: far, Segments: 100},
		}
	}
	columns := []measure{spread.published(map[string]figure{"a": 7}), retransmitted}
	got := markdown(layout{condition: "case", columns: columns}, []repeats{
		{condition{Name: "a"}, []outcome{pair(10, 20), pair(10, 21), pair(10, 28)}},
		{condition{Name: "b"}, []outcome{pair(5, 90)}},
	})
	want := "| case | spread, ms | retransmitted, % |\n" +
		"| --- | --- | --- |\n" +
		"| a | 13.00 ±10.83 [7.00] | 0.50 |\n" +
		"| b | 85.00 | 0.50 |\n"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
