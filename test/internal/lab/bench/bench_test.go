package bench

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestAFigureIsJudgedBeforeItIsRounded(t *testing.T) {
	of := func(value float64) figure { return subject{}.figure("", value, "") }
	for _, c := range []struct {
		figure figure
		want   string
	}{
		{of(25).atMost(25), "25, at most 25: met"},
		{of(25.0001).atMost(25), "25, at most 25: missed"},
		{of(0.2).under(0.2), "0.2, under 0.2: missed"},
		{of(0.039694).under(0.1), "0.03969, under 0.1: met"},
		{of(19.99).atLeast(20), "19.99, at least 20: missed"},
		{of(497123.4).atLeast(0), "497123, at least 0: met"},
		{voidIfChecksMissed([]figure{of(1).atLeast(1)}, []figure{of(1).under(2)})[0], "1, under 2: met"},
		{voidIfChecksMissed([]figure{of(0).atLeast(1)}, []figure{of(1).under(2)})[0], "1, under 2: void"},
		{of(math.NaN()).atMost(1), "NaN, at most 1: missed"},
	} {
		got := c.figure.Value.String() + ", " + c.figure.Target + ": " + c.figure.Verdict
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestABadPlanIsRefusedByName(t *testing.T) {
	for want, plan := range map[string]Plan{
		`no part "speed"`: {Parts: []string{"agent", "speed"}},
		"servers must":    {Servers: []int{0}},
		"players must":    {Players: []int{32, -1}},
		"the rate must":   {Hertz: -1},
		"the duration":    {Duration: time.Millisecond},
	} {
		if err := plan.Run(t.Context(), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", plan, err, want)
		}
	}
}

func TestEveryPlayerHasOnePacketInARound(t *testing.T) {
	const players = 70_000
	traffic := newTraffic(players)
	rounds := map[string]int{}
	for i := range 2 * players {
		p, round, begins := traffic.next()
		if addr := p.addr().String(); rounds[addr] != round-1 || begins != (i%players == 0) {
			t.Fatalf("packet %d, of round %d, goes to %s, who has had %d", i, round, addr, rounds[addr])
		}
		rounds[p.addr().String()]++
	}
}

func TestEarlyLateAndLostPacketsAllCount(t *testing.T) {
	const sent = time.Second
	packets := sentPackets{{0, sent}, {1, sent}, {2, sent}}
	early := sent + player(0).delay() - 3*time.Millisecond
	late := sent + player(2).delay() + time.Millisecond
	l := &link{}
	for _, arrival := range []time.Duration{early, 0, late} {
		l.arrivals = binary.NativeEndian.AppendUint64(l.arrivals, uint64(arrival))
	}
	var o outcome
	o.add(l, packets, player.delay)
	least := o.holdError(t, 0)
	most := o.holdError(t, 1)
	if o.lost != 1 || least != 1 || most != 3 {
		t.Errorf("%d lost, and errors from %g to %g ms; want 1, and from 1 to 3", o.lost, least, most)
	}
}

func TestARunReplacesTheOneBefore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "part.csv")
	for _, value := range []float64{1, 2.5} {
		cost := subject{netem, 32}.figure("cost", value, "ms").under(2)
		if err := save(path, labelled("guest", []figure{cost})); err != nil {
			t.Fatal(err)
		}
	}
	const want = "where,measure,subject,players,value,unit,target,verdict\nguest,cost,netem,32,2.5,ms,under 2,missed\n"
	if got, _ := os.ReadFile(path); !bytes.Equal(got, []byte(want)) {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
