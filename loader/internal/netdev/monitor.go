package netdev

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// Monitor receives the kernel's notifications of changes to any interface, qdisc or filter.
// Listing the filters each second instead would be half of a small agent's work.
type Monitor struct {
	socket *nl.NetlinkSocket
}

// NewMonitor subscribes to the notifications.
func NewMonitor() (*Monitor, error) {
	socket, err := nl.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK, unix.RTNLGRP_TC)
	if err != nil {
		return nil, fmt.Errorf("watching the devices: %w", err)
	}
	return &Monitor{socket}, nil
}

// Changed reports whether there has been a notification since the last call. An overflow counts as one.
func (m *Monitor) Changed() bool {
	const maxReads = 4096 // a storm of changes must not hold up the caller
	changed := false
	for range maxReads {
		if _, err := unix.Read(m.socket.GetFd(), make([]byte, 1)); errors.Is(err, unix.EAGAIN) {
			break
		}
		changed = true
	}
	return changed
}

// Close ends the subscription.
func (m *Monitor) Close() { m.socket.Close() }
