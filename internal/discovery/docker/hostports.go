package docker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"evenping/api"
)

// The engine does not know the ports of a container on the host's network. The kernel tells anyone
// in which cgroup a socket was made, while only root could look at the container's open files.

// cgroupID is the inode number of a cgroup's directory.
type cgroupID uint64

const cgroupRoot = "/sys/fs/cgroup"

// cgroupOf returns that of a container's first process.
func cgroupOf(containerID string, pid int) (cgroupID, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	cgroups, err := process.Cgroups()
	if err != nil {
		return 0, err
	}
	if len(cgroups) != 1 || cgroups[0].HierarchyID != 0 {
		return 0, errors.New("that needs cgroup v2; publish the game's port instead")
	}
	// The process may have ended, and its number gone to another.
	if !strings.Contains(cgroups[0].Path, containerID) {
		return 0, fmt.Errorf("process %d is not in the container's cgroup", pid)
	}
	var info unix.Stat_t
	if err := unix.Stat(filepath.Join(cgroupRoot, cgroups[0].Path), &info); err != nil {
		return 0, fmt.Errorf("reading its cgroup: %w", err)
	}
	return cgroupID(info.Ino), nil
}

// diagRequest is inet_diag_req_v2 of linux/inet_diag.h. The netlink library does not return a socket's cgroup.
type diagRequest struct {
	Family, Protocol uint8
	_                uint16
	States           uint32
	_                [48]byte
}

// diagReply is inet_diag_msg.
type diagReply struct {
	_    [4]byte
	Port uint16
	_    uint16
	Addr [16]byte
	_    [48]byte
}

const attrCgroupID = 21

// portsByCgroup returns the ports on which something waits for clients.
func portsByCgroup() (map[cgroupID][]api.ContainerPort, error) {
	const (
		unconnected = 1 << netlink.TCP_CLOSE
		listening   = 1 << netlink.TCP_LISTEN
	)
	ports := map[cgroupID][]api.ContainerPort{}
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		err := errors.Join(
			addPorts(ports, "udp", diagRequest{Family: family, Protocol: unix.IPPROTO_UDP, States: unconnected}),
			addPorts(ports, "tcp", diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: listening}),
		)
		if err != nil {
			return nil, fmt.Errorf("listing the sockets (modules udp_diag and tcp_diag): %w", err)
		}
	}
	for _, own := range ports {
		sortPorts(own)
	}
	return ports, nil
}

func addPorts(ports map[cgroupID][]api.ContainerPort, protocol string, query diagRequest) error {
	data, err := binary.Append(nil, binary.NativeEndian, query)
	if err != nil {
		return err
	}
	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP)
	request.AddRawData(data)
	messages, err := request.Execute(unix.NETLINK_SOCK_DIAG, nl.SOCK_DIAG_BY_FAMILY)
	if err != nil {
		return err
	}

	for _, message := range messages {
		var reply diagReply
		length, err := binary.Decode(message, binary.BigEndian, &reply)
		if err != nil {
			return err
		}
		attrs, err := nl.ParseRouteAttrAsMap(message[length:])
		if err != nil {
			return err
		}
		id := attrs[attrCgroupID].Value
		if len(id) != 8 {
			continue
		}
		addr := netip.AddrFrom16(reply.Addr)
		if query.Family == unix.AF_INET {
			addr = netip.AddrFrom4([4]byte(reply.Addr[:4]))
		}
		cgroup := cgroupID(binary.NativeEndian.Uint64(id))
		port := api.ContainerPort{Protocol: protocol, Port: reply.Port, HostAddr: addr, HostPort: reply.Port}
		ports[cgroup] = append(ports[cgroup], port)
	}
	return nil
}
