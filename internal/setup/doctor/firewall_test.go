package doctor

import (
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
)

func TestOnlyAFlowtableBelowTheDeviceIsReported(t *testing.T) {
	attrs := func(name string, index, master, parent int) netlink.LinkAttrs {
		return netlink.LinkAttrs{Name: name, Index: index, MasterIndex: master, ParentIndex: parent, NetNsID: -1}
	}
	port := &netlink.Device{LinkAttrs: attrs("eth0", 1, 0, 0)}
	other := &netlink.Device{LinkAttrs: attrs("eth1", 2, 0, 0)}
	vlan := &netlink.Vlan{LinkAttrs: attrs("eth0.7", 3, 4, 1)}
	bridge := &netlink.Bridge{LinkAttrs: attrs("br0", 4, 0, 0)}
	all := []netlink.Link{port, other, vlan, bridge}

	for name, c := range map[string]struct {
		link      netlink.Link
		flowtable string
		want      string
	}{
		"on the device":           {port, "eth0", ""},
		"on the bridge":           {bridge, "br0", ""},
		"on another device":       {bridge, "eth1", ""},
		"below a VLAN":            {vlan, "eth0", "not timed on the wire"},
		"two steps below bridges": {bridge, "eth0", "neither delayed nor timed"},
	} {
		t.Run(name, func(t *testing.T) {
			findings := checkFlowtables(c.link, all, []flowtable{{"fast", []string{c.flowtable}}})
			if c.want == "" {
				if len(findings) > 0 {
					t.Errorf("want no finding, got %+v", findings)
				}
				return
			}
			if len(findings) != 1 {
				t.Fatalf("want one finding, got %+v", findings)
			}
			if !strings.Contains(findings[0].Text, c.want) || !strings.Contains(findings[0].Fix, "eth0") {
				t.Errorf("want %q and the advice to use eth0, got %+v", c.want, findings[0])
			}
		})
	}
}
