package devlock

import (
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// socket is a Unix socket of this network namespace.
type socket struct {
	name     string
	inode    uint32
	datagram bool
}

// listSockets returns the sockets whose names have the prefix. A name with a line end
// can make up rows, so a row is only a hint, and one that cannot be read is no error.
func listSockets(prefix string) ([]socket, error) {
	table, err := os.ReadFile("/proc/thread-self/net/unix")
	if err != nil {
		return nil, err
	}
	const (
		typeColumn  = 4
		inodeColumn = 6
		nameColumn  = 7
	)
	var sockets []socket
	for row := range strings.Lines(string(table)) {
		columns := strings.Fields(row)
		if len(columns) != nameColumn+1 || !strings.HasPrefix(columns[nameColumn], prefix) {
			continue
		}
		inode, err := strconv.ParseUint(columns[inodeColumn], 10, 32)
		if err != nil {
			continue
		}
		sockets = append(sockets, socket{
			name:     columns[nameColumn],
			inode:    uint32(inode),
			datagram: columns[typeColumn] == "0002",
		})
	}
	return sockets, nil
}

// listenerOf returns who listens on a name. It never waits, and works for a process that is stopped.
func listenerOf(name string) (*unix.Ucred, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: name}); err != nil {
		return nil, err
	}
	return unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
}

// From linux/unix_diag.h. The netlink library does not ask for a socket's owner.
const (
	showName = 0x01
	showUID  = 0x40
	attrName = 0
	attrUID  = 7

	diagReplyLen = 16
)

// diagRequest is the kernel's unix_diag_req.
type diagRequest struct {
	Family   uint8
	Protocol uint8
	_        uint16
	States   uint32
	Inode    uint32
	Show     uint32
	Cookie   [2]uint32
}

var errNoSuchSocket = errors.New("there is no such socket")

// ownerOf asks the module unix_diag for the user who made a socket.
func ownerOf(s socket) (uid uint32, err error) {
	// A dump, since a question for one inode gets the same error without the socket as without the module.
	query, err := binary.Append(nil, binary.NativeEndian,
		diagRequest{Family: unix.AF_UNIX, States: ^uint32(0), Show: showName | showUID})
	if err != nil {
		return 0, err
	}
	request := nl.NewNetlinkRequest(nl.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP)
	request.AddRawData(query)
	replies, err := request.Execute(unix.NETLINK_SOCK_DIAG, nl.SOCK_DIAG_BY_FAMILY)
	if err != nil {
		return 0, err
	}
	for _, reply := range replies {
		if len(reply) < diagReplyLen || binary.NativeEndian.Uint32(reply[4:]) != s.inode {
			continue
		}
		attrs, err := nl.ParseRouteAttrAsMap(reply[diagReplyLen:])
		if err != nil {
			return 0, err
		}
		abstractName := "\x00" + strings.TrimPrefix(s.name, "@")
		if string(attrs[attrName].Value) == abstractName && len(attrs[attrUID].Value) == 4 {
			return binary.NativeEndian.Uint32(attrs[attrUID].Value), nil
		}
	}
	return 0, errNoSuchSocket
}
