package loader

import (
	"errors"
	"net/netip"
	"time"

	"evenping/internal/bpfobj"
	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/rules"
)

// MaxDelay is the most that the kernel holds a packet, all delays together.
const MaxDelay = bpfmaps.MaxDelay

// MaxPlayers is the most on one server, so that it cannot crowd the others out of the maps.
const MaxPlayers = 4096

// MaxLags is the most manual delays that SetLags takes.
const MaxLags = 4096

// Protocol is an IP protocol number.
type Protocol uint32

// The protocols that have ports.
const (
	TCP = Protocol(bpfobj.CProtocolPROTOCOL_TCP)
	UDP = Protocol(bpfobj.CProtocolPROTOCOL_UDP)
)

// Source selects packets by their sender. A zero field matches anything.
type Source struct {
	Protocol Protocol
	Addr     netip.Addr
	Port     uint16
}

func (s Source) forMaps() bpfmaps.Source {
	return bpfmaps.Source{Protocol: bpfobj.CProtocol(s.Protocol), Addr: s.Addr, Port: s.Port}
}

// Delays returns a game's delays. After Open they are those of the agent before, if it left any.
func (d *Datapath) Delays(game Source) map[netip.AddrPort]time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}

	return d.rules.Delays(game.forMaps())
}

// Delay is what is added for one client.
type Delay struct {
	// Client is matched by address if it has port 0. An IPv4 address must be unmapped.
	Client netip.AddrPort
	// Added can be zero, which holds nothing, but has the client's flows learned and counted.
	Added time.Duration
}

// SetDelays replaces a game's delays. A client that is listed twice gets the smaller one.
// One without an address is an error, and the others are set all the same.
// It is fastest when the clients keep their order from call to call.
func (d *Datapath) SetDelays(game Source, delays []Delay) error {
	wanted := make([]rules.Delay, 0, 64) // a usual server's fit on the stack
	for _, delay := range delays {
		wanted = append(wanted, rules.Delay(delay))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errClosed
	}

	source := game.forMaps()
	roomErr := d.makeRoom(d.rules.RoomForDelays(source, len(delays)))
	// Even without more room, most of the delays can be written.
	return errors.Join(roomErr, d.rules.SetDelays(source, wanted))
}

// LearnAllClients says whether each client to whom a UDP game sends game packets becomes a flow,
// as in a TCP game. At first only those with a delay do.
func (d *Datapath) LearnAllClients(game Source, learn bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errClosed
	}

	return d.rules.LearnAllClients(game.forMaps(), learn)
}

// Lag selects the packets for a manual delay. Port 0 in To is any port.
type Lag struct {
	From Source
	To   netip.AddrPort
}

// SetLags replaces the manual delays, which come on top of a game's own.
// Where several match a packet, the most specific one counts.
func (d *Datapath) SetLags(lags map[Lag]time.Duration) error {
	wanted := map[bpfmaps.Source][]rules.Delay{}
	for lag, added := range lags {
		from := lag.From.forMaps()
		wanted[from] = append(wanted[from], rules.Delay{Client: lag.To, Added: added})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errClosed
	}

	return d.rules.SetLags(wanted)
}
