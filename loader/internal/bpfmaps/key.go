package bpfmaps

import (
	"net/netip"

	"evenping/bpf"
)

// Source selects packets by their sender. A zero field matches anything.
type Source struct {
	Protocol bpf.CProtocol
	Addr     netip.Addr
	Port     uint16
}

// To returns the key of the source's packets to one client. Port 0 is any port.
func (s Source) To(client netip.AddrPort) Key {
	key := s.ToAnyClient()
	key.SetClient(client)
	return key
}

// ToAnyClient returns the key of all the source's packets.
func (s Source) ToAnyClient() Key {
	key := Key{GamePort: s.Port, Protocol: s.Protocol}
	if s.Addr.IsValid() {
		key.Server = s.Addr.As16()
	}
	return key
}

// Key names a flow or, with zeros for "any", a rule.
type Key bpf.CFlowKey

// Shape is the set of fields that a rule compares.
type Shape = bpf.CShape

var anyAddr [16]byte

// SetClient sets the client's address and port.
func (k *Key) SetClient(client netip.AddrPort) {
	k.Client = client.Addr().As16()
	k.ClientPort = client.Port()
}

// ClientAddr returns the client's address and port.
func (k Key) ClientAddr() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom16(k.Client).Unmap(), k.ClientPort)
}

// Source returns the sender's side of the key.
func (k Key) Source() Source {
	source := Source{Protocol: k.Protocol, Port: k.GamePort}
	if k.Server != anyAddr {
		source.Addr = netip.AddrFrom16(k.Server).Unmap()
	}
	return source
}

// IsAnyClient is true of the rule by which a TCP game learns its connections.
func (k Key) IsAnyClient() bool { return k.Client == anyAddr }

// Shape returns the fields that are set, besides the client's address.
func (k Key) Shape() Shape {
	var shape Shape
	if k.Protocol != 0 {
		shape |= bpf.CShapeSHAPE_PROTOCOL
	}
	if k.Server != anyAddr {
		shape |= bpf.CShapeSHAPE_SERVER
	}
	if k.GamePort != 0 {
		shape |= bpf.CShapeSHAPE_GAME_PORT
	}
	if k.ClientPort != 0 {
		shape |= bpf.CShapeSHAPE_CLIENT_PORT
	}
	return shape
}

// Rule returns the key of the rule of that shape that covers the flow k.
func (k Key) Rule(shape Shape) Key {
	var rule Key
	if shape&bpf.CShapeSHAPE_ANY_CLIENT == 0 {
		rule.Client = k.Client
	}
	if shape&bpf.CShapeSHAPE_PROTOCOL != 0 {
		rule.Protocol = k.Protocol
	}
	if shape&bpf.CShapeSHAPE_SERVER != 0 {
		rule.Server = k.Server
	}
	if shape&bpf.CShapeSHAPE_GAME_PORT != 0 {
		rule.GamePort = k.GamePort
	}
	if shape&bpf.CShapeSHAPE_CLIENT_PORT != 0 {
		rule.ClientPort = k.ClientPort
	}
	return rule
}

// Covers reports whether the rule k applies to the flow.
func (k Key) Covers(flow Key) bool {
	return matches(k.Client, flow.Client) &&
		matches(k.Server, flow.Server) &&
		matches(k.Protocol, flow.Protocol) &&
		matches(k.ClientPort, flow.ClientPort) &&
		matches(k.GamePort, flow.GamePort)
}

func matches[T comparable](rule, flow T) bool {
	var wildcard T
	return rule == wildcard || rule == flow
}
