package hold

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// preciseThread keeps a goroutine on a thread that wakes on time: Go's own timers are a millisecond coarse.
// The tuning is a bonus, so its failures are ignored. It ends with the goroutine.
type preciseThread struct {
	id        int
	original  *unix.SchedAttr // how that thread was scheduled before
	lastYield time.Duration
}

// yieldIfDue yields now and then. Go takes a goroutine that has not done so
// for 10 ms to be stuck, and watching it then costs a fifth of the work again.
func (t *preciseThread) yieldIfDue(now time.Duration) {
	if now-t.lastYield < 8*time.Millisecond {
		return
	}
	t.lastYield = now
	// A locked goroutine could only yield through another thread, which may have to wait for a core.
	runtime.UnlockOSThread()
	runtime.Gosched()
	runtime.LockOSThread()
	if t.id != unix.Gettid() {
		t.moveTuning()
	}
}

// moveTuning restores the thread that the goroutine has left, and tunes the one that it is on.
func (t *preciseThread) moveTuning() {
	if t.original != nil {
		_ = unix.SchedSetAttr(t.id, t.original, 0)
	}
	t.id = unix.Gettid()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	t.original, _ = unix.SchedGetAttr(t.id, 0)
	if t.original == nil {
		return
	}
	urgent := *t.original
	urgent.Nice = min(urgent.Nice, -10)
	urgent.Flags = unix.SCHED_FLAG_RESET_ON_FORK
	_ = unix.SchedSetAttr(t.id, &urgent, 0)
}
