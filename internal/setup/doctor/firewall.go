package doctor

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"evenping/internal/config"
	"evenping/loader"
)

// flowtable is an nftables shortcut for forwarded connections.
type flowtable struct {
	name    string
	devices []string
}

// checkFirewall looks for flowtables that carry packets around the agent's devices.
// Any other flowtable, and a SYN proxy, leave the agent working.
func checkFirewall(c config.Config) (findings []Finding) {
	names, err := loader.Interfaces(c.Interfaces)
	if err != nil || loader.CheckPrivilege() != nil {
		return nil // other checks report both
	}
	links, err := netlink.LinkList()
	if err != nil {
		return []Finding{{Note, "firewall", "flowtables are not checked: listing the interfaces: " + err.Error(), ""}}
	}
	for _, link := range links {
		if !slices.Contains(names, link.Attrs().Name) || !isSkippedByFlowtables(link) {
			continue
		}
		// Asking loads the kernel's nftables module, so it waits until the answer matters.
		tables, err := listFlowtables()
		if err != nil {
			return []Finding{{Note, "firewall", "flowtables are not checked: " + err.Error(), ""}}
		}
		findings = append(findings, checkFlowtables(link, links, tables)...)
	}
	return findings
}

func isSkippedByFlowtables(link netlink.Link) bool {
	return link.Type() == "bridge" || link.Type() == "vlan"
}

// checkFlowtables reports the flowtables that have a device below the agent's. Such a flowtable takes
// incoming packets before they reach the agent, and sends outgoing ones straight to a bridge's port.
func checkFlowtables(link netlink.Link, all []netlink.Link, tables []flowtable) (findings []Finding) {
	name := link.Attrs().Name
	effect := "their round trips are not timed on the wire"
	if link.Type() == "bridge" {
		effect = "they are neither delayed nor timed"
	}
	for _, lower := range devicesBelow(link, all) {
		for _, table := range tables {
			if !slices.Contains(table.devices, lower) {
				continue
			}
			findings = append(findings, Finding{
				Warn, name,
				fmt.Sprintf("the nftables flowtable %q takes forwarded connections past %s, so %s",
					table.name, name, effect),
				fmt.Sprintf("set interface to %s, or keep the game's ports out of the flowtable", lower),
			})
		}
	}
	return findings
}

// devicesBelow follows bridges to their ports and VLANs to their parents, as a flowtable does.
func devicesBelow(upper netlink.Link, all []netlink.Link) (names []string) {
	for _, link := range all {
		isPort := upper.Type() == "bridge" && link.Attrs().MasterIndex == upper.Attrs().Index
		// A parent in another namespace has an index of that namespace.
		isParent := upper.Type() == "vlan" && upper.Attrs().NetNsID < 0 && link.Attrs().Index == upper.Attrs().ParentIndex
		if isPort || isParent {
			names = append(names, link.Attrs().Name)
			names = append(names, devicesBelow(link, all)...)
		}
	}
	return names
}

// From linux/netfilter/nf_tables.h.
const (
	attrFlowtableName = 2
	attrFlowtableHook = 3
	attrHookDevices   = 3
	attrDeviceName    = 1
)

func listFlowtables() ([]flowtable, error) {
	request := nl.NewNetlinkRequest(unix.NFNL_SUBSYS_NFTABLES<<8|unix.NFT_MSG_GETFLOWTABLE, unix.NLM_F_DUMP)
	request.AddData(&nl.Nfgenmsg{NfgenFamily: unix.AF_UNSPEC, Version: unix.NFNETLINK_V0})
	messages, err := request.Execute(unix.NETLINK_NETFILTER, 0)
	if errors.Is(err, unix.EPROTONOSUPPORT) || errors.Is(err, unix.EINVAL) {
		return nil, nil // this kernel has no nftables
	}
	if err != nil {
		return nil, fmt.Errorf("asking nftables: %w", err)
	}
	var tables []flowtable
	for _, message := range messages {
		attrs := message[nl.SizeofNfgenmsg:]
		var table flowtable
		for _, name := range attributesAt(attrs, attrFlowtableName) {
			table.name = unix.ByteSliceToString(name)
		}
		for _, device := range attributesAt(attrs, attrFlowtableHook, attrHookDevices, attrDeviceName) {
			table.devices = append(table.devices, unix.ByteSliceToString(device))
		}
		tables = append(tables, table)
	}
	return tables, nil
}

// attributesAt returns the values that a path of types leads to in nested netlink attributes.
func attributesAt(data []byte, path ...uint16) (values [][]byte) {
	if len(path) == 0 {
		return [][]byte{data}
	}
	attrs, _ := nl.ParseRouteAttr(data) // malformed ones read as absent
	for _, attr := range attrs {
		if attr.Attr.Type&nl.NLA_TYPE_MASK == path[0] {
			values = append(values, attributesAt(attr.Value, path[1:]...)...)
		}
	}
	return values
}
