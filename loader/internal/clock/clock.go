// Package clock reads the clock that the BPF programs use.
package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

// Now returns CLOCK_MONOTONIC. Go reads that clock without a system call, but hides its origin.
func Now() time.Duration { return time.Since(origin) }

// Time converts a reading of that clock.
func Time(reading time.Duration) time.Time { return origin.Add(reading) }

var origin = findOrigin()

// findOrigin tries several times, since a thread can be preempted between its two readings.
func findOrigin() time.Time {
	var earliest time.Time
	for range 8 {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
		estimate := time.Now().Add(-time.Duration(now.Nano()))
		if earliest.IsZero() || estimate.Before(earliest) {
			earliest = estimate
		}
	}
	return earliest
}
