package agent

import (
	"testing"
	"time"

	"evenping/api"
	"evenping/rcon"
)

// setEmpty has the players leave, with their packets, or come back.
func (w *world) setEmpty(empty bool) {
	w.with(func() {
		w.empty = empty
		w.unseen = empty
	})
}

// pollsDuring lets time pass, and returns when the server was polled.
func (w *world) pollsDuring(d time.Duration) (polls []time.Time) {
	w.with(func() { w.requests = nil })
	time.Sleep(d)
	w.with(func() {
		for _, r := range w.requests {
			if r.text == "status" {
				polls = append(polls, r.at)
			}
		}
	})
	return polls
}

func (w *world) wantPollsInAMinute(t *testing.T, least, most int) {
	t.Helper()
	if polls := len(w.pollsDuring(time.Minute)); polls < least || polls > most {
		t.Fatalf("%d polls in a minute, want %d to %d", polls, least, most)
	}
}

func TestAnEmptyServerIsPolledSeldomUntilItsTrafficWakesIt(t *testing.T) {
	for offset := 50 * ms; offset < 4*time.Second; offset += 300 * ms {
		inWorld(t, func(t *testing.T, w *world) {
			w.setEmpty(true)
			time.Sleep(40*time.Second + offset)
			w.wantPollsInAMinute(t, 4, 5)
			if state := w.server().State; state != api.OK {
				t.Fatal(state)
			}

			w.setEmpty(false)
			joined := time.Now()
			polls := w.pollsDuring(20 * time.Second)
			if wait := polls[0].Sub(joined); wait > 2*time.Second {
				t.Errorf("the first poll came after %s", wait)
			}
			w.with(func() {
				for i, r := range w.requests[1:] {
					if gap := r.at.Sub(w.requests[i].at); gap < 750*ms {
						t.Errorf("%q came %s after the request before", r.text, gap)
					}
				}
			})
			w.want(t, api.OK, 60*ms)
			w.wantPollsInAMinute(t, 30, 30)
		})
	}
}

func TestPlayersWhosePacketsAreNotSeenStillEndTheIdling(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.setEmpty(true)
		time.Sleep(time.Minute)
		w.with(func() { w.empty = false })
		time.Sleep(16 * time.Second)
		w.wantPollsInAMinute(t, 30, 30)
	})
}

func TestAnIdleServerThatFailsIsPolledAtTheFullRate(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.setEmpty(true)
		time.Sleep(time.Minute)
		w.with(func() { w.err = rcon.ErrMissed })
		time.Sleep(16 * time.Second)
		w.wantPollsInAMinute(t, 30, 30)
		w.want(t, api.Down, 0)
	})
}

func TestAServerWhosePacketsAreNotReadNeverIdles(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		delete(w.settings, "announce")
		w.reload(t, "game", "cs2")
		w.setEmpty(true)
		time.Sleep(time.Minute)
		w.wantPollsInAMinute(t, 30, 30)
	})
}
