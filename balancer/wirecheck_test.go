package balancer

import (
	"testing"
	"time"
)

// unconfirmedMatch has pings that follow the round trip closely, as Source's do.
func unconfirmedMatch(seed uint64, rtts ...time.Duration) *match {
	m := newMatch(seed, 125, rtts...)
	m.balancer.settings.Source = Auto
	m.balancer.settings.UnconfirmedFormat = true
	return m
}

func TestAnUnconfirmedFormatIsUsedOnceItHasProvenItself(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		m := unconfirmedMatch(seed, 10*ms, 40*ms, 70*ms)
		m.run(4 * second)
		if d := m.clients[0].Decision; d.Source != Rcon || d.Fallback != FormatUnproven || d.Added == 0 {
			t.Fatalf("seed %d: at first %+v", seed, d)
		}
		m.run(14 * second)
		for _, c := range m.clients {
			if c.Source != Wire || c.Fallback != "" {
				t.Fatalf("seed %d: later %+v", seed, c.Decision)
			}
		}
		wantWithin(t, m, 3*ms, 70*ms)
	}
}

func TestACounterThatPassesForAcknowledgementsNeverSetsADelay(t *testing.T) {
	t.Parallel()
	for seed := range uint64(40) {
		m := unconfirmedMatch(seed, 10*ms, 40*ms, 70*ms)
		for _, c := range m.clients {
			c.counter = true
			c.skew = m.upTo(40*ms) - 20*ms // close enough for the game's ping to allow it
		}
		m.always = func() {
			for _, c := range m.clients {
				if c.Source == Wire {
					t.Fatalf("seed %d: at %s %+v", seed, m.now, c.Decision)
				}
			}
		}
		m.run(20 * second)
		m.clients[2].rtt = 120 * ms
		m.run(30 * second)
		wantLevel(t, m, 120*ms)
	}
}

func TestUnderAnUnconfirmedFormatEachNewcomerIsChecked(t *testing.T) {
	m := unconfirmedMatch(1, 10*ms, 70*ms)
	m.run(20 * second)
	newcomer := m.join(30 * ms)
	newcomer.skew = 100 * ms
	m.run(30*second, func() {
		if m.target > 73*ms || newcomer.Source == Wire {
			t.Fatalf("at %s the target is %s, and the newcomer has %+v", m.now, m.target, newcomer.Decision)
		}
	})
	if newcomer.Fallback != Implausible {
		t.Errorf("the newcomer has %+v", newcomer.Decision)
	}
}

func TestAPingThatTheClientSuppliesCannotRuleOutTheWire(t *testing.T) {
	for fromClient, want := range map[bool]Source{true: Wire, false: Rcon} {
		liar := timed(0, 10, "")
		liar.Ping = Ping{Valid: true, RTT: 140 * ms, Step: 8 * ms, Limit: second, FromClient: fromClient}
		b := New(Settings{MaxPing: 150 * ms, MaxAdded: 150 * ms})
		plan := repeat(b, 0, 20, Round{Players: []Player{liar, timed(1, 12, ""), timed(2, 12, "")}})
		if got := plan.Decisions[0].Source; got != want {
			t.Errorf("with FromClient %t the source is %s", fromClient, got)
		}
	}
}

func TestEachFallbackHasItsCause(t *testing.T) {
	m := newWireMatch(1, 10*ms, 40*ms, 60*ms)
	m.clients[0].untimed = true
	m.clients[1].skew = 130 * ms
	m.run(40 * second)
	for i, want := range []Fallback{NoSamples, Implausible, MostNotTimed} {
		if got := m.clients[i].Fallback; got != want {
			t.Errorf("player %d has %q, want %q", i, got, want)
		}
	}
}
