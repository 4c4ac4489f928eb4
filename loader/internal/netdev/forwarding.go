package netdev

import (
	"os"
	"strings"

	"github.com/vishvananda/netlink"
)

// Forwards reports whether an interface may send the packets of other hosts or of containers.
func Forwards(link netlink.Link) bool {
	if link.Attrs().MasterIndex != 0 {
		return true // it may be a bridge's port
	}
	for _, family := range []string{"ipv4", "ipv6"} {
		setting, _ := os.ReadFile("/proc/sys/net/" + family + "/conf/all/forwarding") // absent where IPv6 is off
		if strings.TrimSpace(string(setting)) == "1" {
			return true
		}
	}
	return false
}
