package balancer

import (
	"testing"
	"time"
)

func enetInStep(rtts ...time.Duration) *match {
	return game{settings: onWire, serverRate: 20, prepare: asCube2}.start(1, rtts...)
}

// isSpike is false for a search's move, which stays below a long frame.
func isSpike(move Move) bool { return move.Shift > longestFrame }

func TestOnENetTheSpikeComesBeforeTheFirstSearch(t *testing.T) {
	m := enetInStep(10*ms, 70*ms)
	near, slowest := m.clients[0], m.clients[1]
	spikes := 0
	m.run(time.Minute, func() {
		switch {
		case isSpike(slowest.Move):
			t.Fatalf("the slowest has a spike at %s", m.now)
		case isSpike(near.Move):
			spikes++
		case near.Move.Shift != 0 && spikes < 2:
			t.Fatalf("a packet is moved at %s, after %d spikes", m.now, spikes)
		}
	})
	if spikes < 2 || spikes > maxEarlySpikes || (near.Added-60*ms).Abs() > 3*ms {
		t.Errorf("got %d spikes, and then %+v", spikes, near.Decision)
	}
}

func TestNobodyGetsAnEarlySpikeWhoNeedsNoRise(t *testing.T) {
	for name, prepare := range map[string]func(*match){
		"equal lines":    func(m *match) { m.clients[1].rtt = m.clients[0].rtt },
		"above max_ping": func(m *match) { m.clients[1].rtt = 170 * ms },
		"a low lock":     func(m *match) { _ = m.balancer.Lock(10 * ms) },
		"a pause":        func(m *match) { m.balancer.controls.Paused = true },
	} {
		m := enetInStep(10*ms, 70*ms)
		prepare(m)
		m.run(10*second, func() {
			if isSpike(m.clients[0].Move) {
				t.Errorf("%s: a spike at %s", name, m.now)
			}
		})
	}
}

func TestAPauseEndsTheEarlySpikes(t *testing.T) {
	m := enetInStep(10*ms, 70*ms)
	m.run(6 * second)
	if m.balancer.players[0].guard.earlySpikes == 0 {
		t.Fatal("no early spike has come")
	}
	m.balancer.controls.Paused = true
	if got := m.movements(m.clients[0], time.Minute); got != "" {
		t.Errorf("got %s", got)
	}
}

func TestAPlayerWhoMissesAnEarlySpikeIsLevelledLater(t *testing.T) {
	m := enetInStep(10*ms, 70*ms)
	near := m.clients[0]
	m.run(8 * second)
	near.connected = false
	m.run(3 * second)
	near.connected = true
	m.run(time.Minute)
	if (near.Added - 60*ms).Abs() > 3*ms {
		t.Errorf("got %+v", near.Decision)
	}
}
