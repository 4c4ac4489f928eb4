//go:build guest

package mmorpg

import (
	"os"
	"testing"
	"time"

	"evenping/test/internal/lab"
	"evenping/test/internal/rig"
	"evenping/test/internal/vm"
)

func TestMain(m *testing.M) { os.Exit(lab.Main(m)) }

func TestTheNetworkIsAsDescribed(t *testing.T) {
	rig.NeedSlow(t, vm.HostPrograms...)
	want := func(what string, got, low, high figure) {
		if !(low <= got && got <= high) {
			t.Errorf("%s is %.2f, want %g to %g", what, got, low, high)
		}
	}
	checks := map[string]func(outcome){
		"idle": func(o outcome) {
			want("the lowest round trip", o.lowest(), 10, 10.5)
			want("the highest round trip", o.highest(), 90, 90.5)
			want("the share retransmitted", retransmitted.of(o), 0, 0)
		},
		// 10 of 10.2 Mbit/s get through, behind 100 packets of 678 bytes or so.
		// With more loss, the round trip would show retransmissions and not the queue.
		"overfull": func(o outcome) {
			want("the share of UDP lost", udpLoss.of(o), 1, 4)
			want("the round trip", nearRoundTrip.of(o), 40+45, 40+60)
		},
	}
	trials := []trial{
		{condition{Name: "idle", Groups: []group{{3, 10 * ms}, {3, 90 * ms}}}, 1, 5},
		{condition{Name: "overfull", Groups: []group{{1, 40 * ms}}, UDPDown: 10.2, WarmUp: 4 * time.Second}, 1, 5},
	}
	check := func(tr trial, rows []row) error {
		checks[tr.Condition.Name](rows)
		return nil
	}
	rig.Must(t, job.Run(t.Context(), guest("../../../../.cache/kernels/6.12"), trials, check))
}
