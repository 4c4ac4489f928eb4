package devlock

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// isFirstRelease reports whether a running agent of the first release may own a socket, so that an upgrade does not
// fight it. That release has only the datagram socket @evenping/IFINDEX, whose user the kernel names, but no process.
func isFirstRelease(name string) bool {
	uid, err := datagramOwner(name)
	if errors.Is(err, errNoSuchSocket) {
		return false
	}
	if err != nil {
		// Without unix_diag, any other running agent may be the owner.
		return slices.ContainsFunc(otherPrivileged(), func(p process) bool { return p.name == "evenping" })
	}
	return isTrustedUser(uid) || slices.ContainsFunc(otherPrivileged(), func(p process) bool { return p.uid == uid })
}

func otherPrivileged() []process {
	entries, _ := os.ReadDir("/proc") // a process that cannot be seen proves nothing
	var processes []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		if p, ok := readPrivileged(pid); ok {
			processes = append(processes, p)
		}
	}
	return processes
}

// From linux/unix_diag.h. The netlink library does not ask for a socket's owner.
const (
	showName = 0x01
	showUID  = 0x40
	attrName = 0
	attrUID  = 7

	diagReplyLen   = 16
	diagTypeOffset = 1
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

// datagramOwner asks the module unix_diag for the user who made a datagram socket.
func datagramOwner(name string) (uid uint32, err error) {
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
		if len(reply) < diagReplyLen || reply[diagTypeOffset] != unix.SOCK_DGRAM {
			continue
		}
		attrs, err := nl.ParseRouteAttrAsMap(reply[diagReplyLen:])
		if err != nil {
			return 0, err
		}
		abstractName := "\x00" + strings.TrimPrefix(name, "@")
		if string(attrs[attrName].Value) == abstractName && len(attrs[attrUID].Value) == 4 {
			return binary.NativeEndian.Uint32(attrs[attrUID].Value), nil
		}
	}
	return 0, errNoSuchSocket
}
