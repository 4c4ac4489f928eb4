package rig

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// CoreWaits follows how long a process's main thread has been ready to run, and has had no core.
type CoreWaits struct {
	mu     sync.Mutex
	totals []waitTotal
}

type waitTotal struct {
	at     time.Time
	waited time.Duration
}

// WatchCoreWaits goes on until the test ends.
func WatchCoreWaits(t T, p *Process) *CoreWaits {
	w := new(CoreWaits)
	path := fmt.Sprintf("/proc/%d/schedstat", p.Pid())
	Repeat(t, 10, func() {
		text, _ := os.ReadFile(path) // without it, no wait is known
		var ran, waited time.Duration
		if _, err := fmt.Sscan(string(text), &ran, &waited); err != nil {
			return
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.totals = append(w.totals, waitTotal{at: time.Now(), waited: waited})
	})
	return w
}

// Share is the part of the span that was spent waiting, from 0 to 1.
func (w *CoreWaits) Share(span Span) float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	var within []waitTotal
	for _, total := range w.totals {
		if span.has(total.at) {
			within = append(within, total)
		}
	}
	if len(within) < 2 {
		return 0
	}
	first := within[0]
	last := within[len(within)-1]
	return float64(last.waited-first.waited) / float64(last.at.Sub(first.at))
}
