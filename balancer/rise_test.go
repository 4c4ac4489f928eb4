package balancer

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// risingMatch has a player at 10 ms whose transport is known, and one at 12 ms. They have played for a while.
func risingMatch(rise Rise, ramp Settings) (*match, *client) {
	ramp.Source = Wire
	m := game{settings: ramp, serverRate: 20, prepare: asked(0, 0, 0)}.start(1, 10*ms, 10*ms)
	for _, c := range m.clients {
		c.jitter = 0
	}
	m.clients[0].rise = rise
	m.run(30 * second)
	return m, m.clients[0]
}

// movements plays for a while. It lists the seconds since the first in which the hold rose or was moved by much.
func (m *match) movements(c *client, d time.Duration) string {
	var (
		events []string
		first  time.Duration
	)
	limit := c.Limit
	note := func(format string, amount time.Duration) {
		if len(events) == 0 {
			first = m.now
		}
		events = append(events, fmt.Sprintf("%d s "+format, (m.now-first)/second, amount.Round(ms).Milliseconds()))
	}
	m.run(d, func() {
		if c.Move.For > second/2 && c.Move.Shift != 0 {
			note("move %+d", c.Move.Shift)
		}
		if c.Limit > limit {
			note("to %d", c.Limit)
		}
		limit = c.Limit
	})
	return strings.Join(events, ", ")
}

func TestENetRisesInOneStepAfterASpike(t *testing.T) {
	const want = "0 s move +120, 6 s move +40, 6 s to 40, 8 s move +40, 9 s move -40, 14 s move +40, 16 s move +40"
	for name, settings := range map[string]Settings{
		"immediate":   {},
		"linear":      {Ramp: Linear, RampRate: ms},
		"exponential": {Ramp: Exponential, RampHalfLife: 5 * second},
	} {
		m, c := risingMatch(Rise{AfterSpike: true}, settings)
		m.clients[1].rtt = 50 * ms
		if got := m.movements(c, time.Minute); got != want || c.Reason != Equalized {
			t.Errorf("%s: got %s, and then %s", name, got, c.Reason)
		}
	}

	m, c := risingMatch(Rise{AfterSpike: true}, Settings{})
	c.lag = 40 * ms
	if got := m.movements(c, time.Minute); got != want {
		t.Errorf("a manual lag: got %s", got)
	}
	c.lag = 50 * ms
	const again = "0 s move +100, 1 s move -40, 6 s move +25, 6 s to 50, 8 s move +25, 9 s move -50, 14 s move +25, 16 s move +25"
	if got := m.movements(c, time.Minute); got != again {
		t.Errorf("a second rise: got %s", got)
	}
}

func TestENetIsNotRaisedByALittle(t *testing.T) {
	m, c := risingMatch(Rise{AfterSpike: true}, Settings{})
	m.clients[1].rtt += 1500 * time.Microsecond
	if got := m.movements(c, 3*time.Minute); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestAPlayerWhoseRiseIsHeldBackIsNotCalledEqualized(t *testing.T) {
	m, c := risingMatch(Rise{AfterSpike: true}, Settings{})
	_ = m.balancer.Lock(60 * ms)
	m.run(5*second, func() {
		if c.Reason != Ramping || c.Added != 0 {
			t.Fatalf("got %+v", c.Decision)
		}
	})
	m.run(riseEndsAfter-5*second, func() {
		if c.Reason != Ramping {
			t.Fatalf("got %+v", c.Decision)
		}
	})
}

func TestNoSpikeFollowsARiseThatIsCalledOff(t *testing.T) {
	m, c := risingMatch(Rise{AfterSpike: true}, Settings{})
	c.lag = 40 * ms
	m.run(3 * second)
	c.lag = 0
	if got := m.movements(c, time.Minute); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestANewcomerWhoStartedTooHighRisesFreely(t *testing.T) {
	m, _ := risingMatch(Rise{}, Settings{})
	_ = m.balancer.Lock(70 * ms)
	c := game{prepare: asked(500*ms, 16665*time.Microsecond, 0)}.join(m, 20*ms)
	c.rise = Rise{AfterSpike: true}
	c.opened = epoch.Add(m.now)
	c.polled.At = c.opened
	c.Decision = Decision{Added: 70 * ms, Reason: Measuring}
	if got := m.movements(c, time.Minute); strings.Contains(got, "move") || (c.Added-50*ms).Abs() > 3*ms {
		t.Errorf("got %s, and then %+v", got, c.Decision)
	}
}

func TestATransportsRateLimitsEveryRise(t *testing.T) {
	m, c := risingMatch(Rise{PerSecond: 10 * ms}, Settings{})
	_ = m.balancer.Lock(30 * ms)
	c.lag = 15 * ms
	if got, want := m.movements(c, 10*second), "0 s to 10, 1 s to 20, 2 s to 30, 3 s to 35"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFixedResendTimerIsNotPassedInMidGame(t *testing.T) {
	m, c := risingMatch(Rise{FixedTimer: 100 * ms}, Settings{})
	_ = m.balancer.Lock(140 * ms)
	back := game{prepare: asked(0, 0, 0)}.join(m, 10*ms)
	back.rise = c.rise
	back.stamped = 140 * ms
	back.Decision = Decision{Added: 140 * ms, Reason: Measuring}
	m.run(10 * second)
	if c.Reason != NeedsReconnect || c.Added != 85*ms || back.Reason != Equalized {
		t.Errorf("got %+v, and for a newcomer %+v", c.Decision, back.Decision)
	}
}
