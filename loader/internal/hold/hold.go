// Package hold is the user-space hold, for devices without fq. It reads stamped
// packets from a TAP device, and sends each on the real device when it is due.
package hold

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/filter"
	"evenping/loader/internal/netdev"
)

// Hold holds the packets of one device.
type Hold struct {
	tap    tap
	sender sender
	wake   int // an eventfd that ends the loop's sleep

	running  sync.WaitGroup
	stopping atomic.Bool
	dropped  atomic.Uint64
	failure  atomic.Pointer[error]
}

// The kernel takes a local address that arrives without its route for a forgery.
var errLoopback = errors.New("only fq can hold packets on a loopback device")

func isLoopback(link netlink.Link) bool { return link.Attrs().Flags&net.FlagLoopback != 0 }

// Check returns why a hold could not be opened for the device, or nil. It changes nothing.
func Check(link netlink.Link) error {
	if isLoopback(link) {
		return errLoopback
	}
	sender, err := openSender(link)
	if err != nil {
		return fmt.Errorf("packets must be held in user space, but %w", err)
	}
	sender.close()
	if err := unix.Access(tunPath, unix.R_OK|unix.W_OK); err != nil {
		return fmt.Errorf("packets must be held in user space, but %s cannot be opened (module tun): %w", tunPath, err)
	}
	return nil
}

// Open makes the TAP device and the socket. No packet reaches them before Start.
func Open(link netlink.Link) (*Hold, error) {
	if isLoopback(link) {
		return nil, errLoopback
	}
	sender, err := openSender(link)
	if err != nil {
		return nil, err
	}
	tap, err := openTAP(netdev.HasEthernetHeader(link))
	if err != nil {
		sender.close()
		return nil, err
	}
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		tap.close()
		sender.close()
		return nil, err
	}
	return &Hold{tap: tap, sender: sender, wake: wake}, nil
}

// TAPIndex is the interface to which the egress program must send packets.
func (h *Hold) TAPIndex() int { return h.tap.ifindex }

// Start attaches the program that puts departure times before the packets, and starts forwarding.
// The clock map tells the egress program how far forwarding has got.
func (h *Hold) Start(program *ebpf.Program, clockMap *ebpf.Map) error {
	if err := filter.Put(h.tap.ifindex, filter.Egress, program, bpf.CProgEvenpingRelay); err != nil {
		return err
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: h.tap.ifindex}}); err != nil {
		return fmt.Errorf("starting the TAP device: %w", err)
	}
	progress, err := bpfmaps.MapUint64(clockMap)
	if err != nil {
		return err
	}
	h.running.Go(func() {
		defer progress.Close()
		loop := &loop{Hold: h, progress: progress}
		if err := loop.run(); err != nil {
			h.failure.Store(&err)
		}
	})
	return nil
}

// TakeDropped returns how many packets could not be sent since the last call.
func (h *Hold) TakeDropped() uint64 { return h.dropped.Swap(0) }

// Err returns why forwarding has stopped, or nil.
func (h *Hold) Err() error {
	if err := h.failure.Load(); err != nil {
		return fmt.Errorf("the user-space hold has stopped: %w", *err)
	}
	return nil
}

// CheckTAP returns an error if someone has set the TAP device down.
func (h *Hold) CheckTAP() error {
	link, err := netlink.LinkByIndex(h.tap.ifindex)
	if err == nil && link.Attrs().Flags&net.FlagUp == 0 {
		return fmt.Errorf("the user-space hold gets no packets: %s is down", link.Attrs().Name)
	}
	return nil
}

// Close sends what is still held, on time, and removes the TAP device.
func (h *Hold) Close() {
	h.stopping.Store(true)
	_, _ = unix.Write(h.wake, binary.NativeEndian.AppendUint64(nil, 1)) // only a full counter could refuse
	h.running.Wait()
	unix.Close(h.wake)
	h.tap.close()
	h.sender.close()
}
