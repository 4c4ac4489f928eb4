// Package loader owns the kernel's side of evenping. It attaches the programs,
// prepares fq or the user-space hold, keeps the maps, and puts everything back.
package loader

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// MaxDelay is the most that the kernel holds a packet, all delays together.
const MaxDelay = time.Second

// With the slowest slew and the longest hold, the last delay ends 19 s after the last renewal.
const leaseTime = 10 * time.Second

// How long the longest delay takes to ramp down and drain.
const longestRamp = (slew + 1) * MaxDelay

// Backend is what holds stamped packets.
type Backend string

const (
	// Auto picks FQ where it can, and Userspace elsewhere.
	Auto Backend = "auto"
	// FQ holds packets in the kernel's fq qdisc.
	FQ Backend = "fq"
	// Userspace holds packets in this process.
	Userspace Backend = "userspace"
)

// Options say where to attach.
type Options struct {
	// Interfaces defaults to the device of the default route.
	Interfaces []string
	Backend    Backend
	// Players is how many to make room for. There is always room for some thousands more.
	Players int
	// Notify, if set, hears of steps that an admin should know about.
	Notify func(message string)
}

// Datapath is the running datapath. Its methods are safe for concurrent use.
type Datapath struct {
	mu      sync.Mutex
	devices []*device
	notices notices
	maps    mapSet // those that all devices share

	ports        map[gameKey]*port
	delays, lags map[Source]*ruleSet
	changes      changes       // only room to work in
	generation   word          // raising it has each flow look its rules up anew
	shapes       uint64        // as in the lag_shapes map
	lagsSet      time.Duration // when a lag may last have been cleared
	flows        flowTable
}

// Open attaches to the devices. If the agent before has left its maps pinned, its delays go on
// undisturbed. If they are of no use, those delays are ended gently first.
//
// All that can fail is tried before anything is changed, as far as that is possible. After a later
// failure the devices are restored.
func Open(opts Options) (*Datapath, error) {
	devices, err := claimDevices(opts)
	if err != nil {
		return nil, err
	}
	d := &Datapath{
		devices: devices, ports: map[gameKey]*port{},
		delays: map[Source]*ruleSet{}, lags: map[Source]*ruleSet{}, flows: flowTable{ports: map[uint16][]*entry{}},
	}
	inherited, err := d.prepare(opts.Players)
	if err != nil {
		return nil, errors.Join(err, d.release())
	}
	if err := d.takeOver(inherited); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Datapath) prepare(players int) (inherited bool, err error) {
	if err := checkOneHookPerPath(d.devices); err != nil {
		return false, err
	}
	if d.notices, err = openNotices(); err != nil {
		return false, err
	}
	for _, dev := range d.devices {
		if err := dev.survey(); err != nil {
			return false, fmt.Errorf("%s: %w", dev.name, err)
		}
	}
	if d.maps = inheritMaps(d.devices, players); d.maps != nil {
		inherited = true
	} else if d.maps, err = newSharedMaps(players); err != nil {
		return false, err
	}
	if d.generation, err = mapWord(d.maps[generationMap]); err != nil {
		return false, err
	}
	for _, dev := range d.devices {
		if err := dev.load(d.maps); err != nil {
			return false, fmt.Errorf("%s: %w", dev.name, err)
		}
	}
	return inherited, nil
}

func (d *Datapath) takeOver(inherited bool) error {
	for _, dev := range d.devices {
		dev.owned = dev.leftovers != nil
	}
	var err error
	if inherited {
		err = d.readRules()
	} else {
		err = endOldDelays(d.devices)
	}
	if err != nil {
		return err
	}
	for _, dev := range d.devices {
		if err := dev.attach(); err != nil {
			return fmt.Errorf("%s: %w", dev.name, err)
		}
	}
	return d.Maintain()
}

// Maintain renews the lease, reads and sweeps the flows, and checks and repairs the devices.
// Call it about once a second: when the calls stop, the kernel ends all delays.
func (d *Datapath) Maintain() error {
	d.mu.Lock()
	defer d.mu.Unlock()

	changed := d.notices.take()
	for _, dev := range d.devices {
		dev.check(d.maps, changed)
	}
	return errors.Join(d.setLease(monotonic()+leaseTime), d.sweep(), d.dropUnusedShapes(), d.dropUnusedPorts())
}

// Devices reports on each device as of the last Maintain.
func (d *Datapath) Devices() []Device {
	d.mu.Lock()
	defer d.mu.Unlock()

	reports := make([]Device, len(d.devices))
	for i, dev := range d.devices {
		reports[i] = dev.report
	}
	return reports
}

// Close ramps all delays down, waits for held packets, and restores the devices.
// That takes nine times the longest delay.
func (d *Datapath) Close() error {
	return d.Shutdown(context.Background())
}

// Shutdown is Close, but once ctx is done it ends the delays at once. Packets that are held then
// still leave on time, so later ones overtake them. That takes up to MaxDelay, and is no error.
func (d *Datapath) Shutdown(ctx context.Context) error {
	d.mu.Lock()
	defer d.mu.Unlock()

	// The lease ends first, so a flow read afterwards can only fall.
	leaseErr := d.setLease(0)
	end, err := d.endOfDelays()
	select {
	case <-time.After(end - monotonic()):
	case <-ctx.Done():
	}
	return errors.Join(leaseErr, err, d.release())
}

// CanDetach returns why the delays could not go on without this process, or nil.
func (d *Datapath) CanDetach() error {
	d.mu.Lock()
	defer d.mu.Unlock()

	for _, dev := range d.devices {
		if dev.relay != nil {
			return fmt.Errorf("the packets of %s are held in this process", dev.name)
		}
		if !dev.pinned {
			return fmt.Errorf("the maps of %s are not pinned", dev.name)
		}
	}
	return nil
}

// Detach leaves everything in the kernel, for the next Open. Unless that comes within 10 s, the delays end.
func (d *Datapath) Detach() error {
	d.mu.Lock()
	defer d.mu.Unlock()

	for _, dev := range d.devices {
		dev.owned = false
	}
	return errors.Join(d.setLease(monotonic()+leaseTime), d.release())
}

func (d *Datapath) release() error {
	d.generation.close()
	d.notices.close()
	return errors.Join(closeAll(d.devices), d.maps.close())
}

func (d *Datapath) setLease(until time.Duration) error {
	if err := writeCell(d.maps[leaseMap], uint64(until)); err != nil {
		return fmt.Errorf("writing the lease: %w", err)
	}
	return nil
}

// monotonic reads the clock that the programs use. Go reads it without a system call, but hides its origin.
func monotonic() time.Duration { return time.Since(boot) }

var boot = func() time.Time {
	var closest time.Time
	// A thread can be preempted between its two readings, but not every time.
	for range 8 {
		var ts unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // cannot fail for this clock
		if origin := time.Now().Add(-time.Duration(ts.Nano())); closest.IsZero() || origin.Before(closest) {
			closest = origin
		}
	}
	return closest
}()
