package bot

import (
	"math"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"evenping/test/internal/bot/quake3"
)

// watch shows a bot at a standstill the same opponent for two seconds, over a line of the given
// round trip. It returns the commands after the first second.
func watch(self r3.Vec, opponent quake3.Body, roundTrip time.Duration, compensated bool) (commands []quake3.Command) {
	st := New("bot", 1).strategy
	st.lives = 0
	st.opponent = -1
	for i := range 40 {
		now := time.Minute + time.Duration(i)*frame
		me := quake3.Self{Body: quake3.Body{Position: self}, Alive: true, Commanded: now - frame - roundTrip - tick/2}
		st.observe(&quake3.Snapshot{Time: now, Self: me, Others: []quake3.Body{opponent}}, time.Time{}.Add(now))
		st.pending = nil
		commands = append(commands, st.decide(time.Time{}.Add(now+frame), compensated))
	}
	return commands[20:]
}

func TestABotLeadsItsAimByWhatTheServerWillNotCompensate(t *testing.T) {
	const ms = time.Millisecond
	runner := quake3.Body{Slot: 1, Position: r3.Vec{X: 400}, Velocity: r3.Vec{Y: 300}}
	for _, c := range []struct {
		roundTrip   time.Duration
		compensated bool
		lead        float64
	}{{0, false, 0}, {200 * ms, false, 60}, {400 * ms, false, 120}, {400 * ms, true, 0}} {
		commands := watch(r3.Vec{}, runner, c.roundTrip, c.compensated)
		lead := 0.0
		for _, command := range commands {
			lead += 400 * math.Tan(command.Yaw) / float64(len(commands))
			if !command.Fire || command.Forward != 1 {
				t.Fatalf("%+v: want it to advance and fire, got %+v", c, command)
			}
		}
		if math.Abs(lead-c.lead) > 5 {
			t.Errorf("%+v: it leads by %.0f", c, lead)
		}
	}
}

func TestABotDoesNotSeeThroughPillars(t *testing.T) {
	for _, c := range []struct {
		opponent r3.Vec
		fire     bool
	}{
		{r3.Vec{X: 400, Y: 192}, false},
		{r3.Vec{X: 100, Y: 192}, true},
		{r3.Vec{X: 400, Y: 400}, true},
		{r3.Vec{X: -400, Y: 170}, false},
	} {
		if got := watch(r3.Vec{Y: 192}, quake3.Body{Slot: 1, Position: c.opponent}, 0, false)[0].Fire; got != c.fire {
			t.Errorf("with an opponent at %v, firing is %t", c.opponent, got)
		}
	}
}

func TestABotForeseesItsOwnSteps(t *testing.T) {
	for _, c := range []struct {
		name    string
		command quake3.Command
		want    r3.Vec
	}{
		// It takes about a twentieth of a second's distance to get up to speed.
		{"ahead", quake3.Command{Forward: 1}, r3.Vec{X: 305, Y: 400}},
		{"to the right", quake3.Command{Right: 1}, r3.Vec{Y: 400 - 305}},
		{"into the wall", quake3.Command{Forward: 1, Yaw: math.Pi / 2}, r3.Vec{Y: 497}},
	} {
		var pending []quake3.Command
		for range 30 {
			c.command.Time += time.Second / 30
			pending = append(pending, c.command)
		}
		self := quake3.Self{Body: quake3.Body{Position: r3.Vec{Y: 400}}}
		if got := replay(self, pending, time.Second); distance(got, c.want) > 10 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
