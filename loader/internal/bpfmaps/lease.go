package bpfmaps

import (
	"fmt"
	"time"

	"github.com/cilium/ebpf"

	"evenping/bpf"
	"evenping/loader/internal/clock"
)

const (
	// MaxDelay is the most that the program holds a packet.
	MaxDelay = time.Duration(bpf.CLimitMAX_DELAY_NS)
	// RampFactor is how many times longer than a change of delay its ramp takes.
	RampFactor = time.Duration(bpf.CLimitSLEW)
	// LongestRamp is how long the longest delay takes to ramp down and drain.
	LongestRamp = (RampFactor + 1) * MaxDelay
	// LeaseTime is how long delays go on without an agent. With LongestRamp, the last one ends after 19 s.
	LeaseTime = 10 * time.Second
)

// RenewLease lets the delays go on for LeaseTime.
func RenewLease(lease *ebpf.Map) error { return setLease(lease, clock.Now()+LeaseTime) }

// EndLease has all delays ramp down.
func EndLease(lease *ebpf.Map) error { return setLease(lease, 0) }

func setLease(lease *ebpf.Map, until time.Duration) error {
	if err := lease.Put(OnlyKey, uint64(until)); err != nil {
		return fmt.Errorf("writing the lease: %w", err)
	}
	return nil
}

// LeaseExpired reports whether the delays have begun to end.
func LeaseExpired(lease *ebpf.Map) (bool, error) {
	var until time.Duration
	err := lease.Lookup(OnlyKey, &until)
	return until < clock.Now(), err
}
