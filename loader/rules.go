package loader

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

// MaxPlayers is the most on one server, so that it cannot crowd the others out of the maps.
const MaxPlayers = 4096

// MaxLags is the most manual delays that SetLags takes.
const MaxLags = 4096

// Protocol is an IP protocol number.
type Protocol uint32

// The protocols that have ports.
const (
	TCP Protocol = unix.IPPROTO_TCP
	UDP Protocol = unix.IPPROTO_UDP
)

// Source selects packets by their sender. A zero field matches anything.
type Source struct {
	Protocol Protocol
	Addr     netip.Addr
	Port     uint16
}

// to returns the key of the packets to one client. Port 0 is any port.
func (s Source) to(client netip.AddrPort) flowKey {
	key := flowKey{Client: client.Addr().As16(), ClientPort: client.Port(), GamePort: s.Port, Protocol: s.Protocol}
	if s.Addr.IsValid() {
		key.Server = s.Addr.As16()
	}
	return key
}

// Delays returns a game's delays. After Open they are those of the agent before, if it left any.
func (d *Datapath) Delays(game Source) map[netip.AddrPort]time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()

	delays := map[netip.AddrPort]time.Duration{}
	if rules := d.delays[game]; rules != nil {
		for _, r := range rules.mirrors {
			if r.delay != unwritten {
				delays[r.client] = r.delay
			}
		}
	}
	return delays
}

// Delay is what is added for one client.
type Delay struct {
	// Client is matched by address if it has port 0. An IPv4 address must be unmapped.
	Client netip.AddrPort
	// Added can be zero, which holds nothing, but has the client's flows learned and counted.
	Added time.Duration
}

// SetDelays replaces a game's delays. A client that is listed twice gets the smaller one.
// It is fastest when the clients keep their order from call to call.
func (d *Datapath) SetDelays(game Source, delays []Delay) error {
	d.mu.Lock()
	defer d.mu.Unlock()

	rules, ok := d.delays[game]
	if !ok {
		return fmt.Errorf("there is no game on port %d", game.Port)
	}
	if len(delays) > MaxPlayers {
		return fmt.Errorf("%d players on one server; the limit is %d", len(delays), MaxPlayers)
	}
	return d.replace(rules, delays)
}

// Lag selects the packets for a manual delay. Port 0 in To is any port.
type Lag struct {
	From Source
	To   netip.AddrPort
}

// SetLags replaces the manual delays, which come on top of a game's own.
// Where several match a packet, the most specific one counts.
func (d *Datapath) SetLags(lags map[Lag]time.Duration) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()

	wanted, shapes := map[*ruleSet][]Delay{}, d.shapes
	for lag, delay := range lags {
		rules := d.lagsOf(lag.From)
		wanted[rules], shapes = append(wanted[rules], Delay{lag.To, delay}), shapes|1<<lag.From.to(lag.To).shape()
	}
	d.lagsSet, err = monotonic(), d.setShapes(shapes)
	for from, rules := range d.lags {
		if err = errors.Join(err, d.replace(rules, wanted[rules])); len(rules.mirrors) == 0 {
			delete(d.lags, from)
		}
	}
	return err
}

// dropUnusedShapes waits until cleared lags have slewed down, since
// without any shape the program stops looking at their flows.
func (d *Datapath) dropUnusedShapes() error {
	if monotonic()-d.lagsSet < longestRamp {
		return nil
	}
	var shapes uint64
	for from, rules := range d.lags {
		for _, r := range rules.mirrors {
			shapes |= 1 << from.to(r.client).shape()
		}
	}
	return d.setShapes(shapes)
}

func (d *Datapath) setShapes(shapes uint64) error {
	if shapes == d.shapes {
		return nil
	}
	if err := writeCell(d.maps[lagShapesMap], shapes); err != nil {
		return fmt.Errorf("writing the lags' shapes: %w", err)
	}
	d.shapes = shapes
	return nil
}
