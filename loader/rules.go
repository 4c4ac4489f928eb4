package loader

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"evenping/bpf"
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
	TCP = Protocol(bpf.CProtocolPROTOCOL_TCP)
	UDP = Protocol(bpf.CProtocolPROTOCOL_UDP)
)

// Source selects packets by their sender. A zero field matches anything.
type Source struct {
	Protocol Protocol
	Addr     netip.Addr
	Port     uint16
}

func (s Source) forMaps() bpfmaps.Source {
	return bpfmaps.Source{Protocol: bpf.CProtocol(s.Protocol), Addr: s.Addr, Port: s.Port}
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
	// StepUp has a UDP flow take a rise whole with its next packet, be it of Added, Limit or a manual lag.
	// Any other change is a ramp, which takes eight times its size.
	StepUp bool
	// Move, unless its Shift is zero, is a new order with each SetDelays.
	Move Move
	// If Limited, Added and a manual lag together come to at most Limit. A Move is on top of that.
	Limited bool
	Limit   time.Duration
}

// Move shifts the hold of a few packets, at once and without reordering any.
//
// Each flow that the client already has takes the order once. It starts with the next packet that the kernel can time,
// or in a Sampled game with the next that From picks, but not before an earlier move has run out.
// Until then, the next SetDelays replaces or cancels it.
type Move struct {
	// Shift is added to the hold of that packet, and of all that are sent within For after it. It can be negative.
	Shift, For time.Duration
	From       Selector
}

// By this long after its order, a move has ended and the sweep has removed it.
const movesLifetime = 20 * time.Second

// Selector picks a game's packets by one byte of the UDP payload: payload[Offset]&Mask == Value.
// The zero value picks every one. Offset must be below 64. The answer to a query is never picked.
type Selector struct{ Offset, Mask, Value uint8 }

func (d *Delay) forRules() rules.Delay {
	return rules.Delay{
		Client:  d.Client,
		Added:   d.Added,
		StepUp:  d.StepUp,
		Move:    rules.Move{Shift: d.Move.Shift, For: d.Move.For, From: rules.Selector(d.Move.From)},
		Limited: d.Limited,
		Limit:   d.Limit,
	}
}

// SetDelays replaces a game's delays. A client that is listed twice gets the smaller delay, the lower limit,
// any StepUp and the first move. One without an address or out of range is an error, and the others are still set.
// It is fastest when the clients keep their order from call to call.
func (d *Datapath) SetDelays(game Source, delays []Delay) error {
	wanted := make([]rules.Delay, 0, 64) // a usual server's fit on the stack
	for i := range delays {
		wanted = append(wanted, delays[i].forRules())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errClosed
	}

	if slices.ContainsFunc(delays, func(delay Delay) bool { return delay.Move.Shift != 0 }) {
		d.lastMove = time.Now()
	}
	source := game.forMaps()
	roomErr := d.makeRoom(d.rules.RoomForDelays(source, len(delays)))
	// Even without more room, most of the delays can be written.
	return errors.Join(roomErr, d.rules.SetDelays(source, wanted))
}

// Newcomers says what happens to the clients of a UDP game who have no Delay.
type Newcomers struct {
	// Learn has each client to whom the game sends game packets become a flow, as in a TCP game.
	Learn bool
	// Target, unless zero, has new clients become flows too, with a delay from the first packet on: Target less
	// their handshake's round trip, or nothing if that is unknown. In a Sampled game it is all of Target, and an
	// Opaque one has none. It lasts until they have a Delay, and at most 10 s.
	Target time.Duration
	// Game picks the packets that start such a flow in a Sampled game. For 2 s after Open or after the game is added,
	// all its clients look new.
	Game Selector
}

// SetNewcomers replaces a game's Newcomers, which at first are the zero value. It does nothing for a TCP game.
func (d *Datapath) SetNewcomers(game Source, n Newcomers) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return errClosed
	}

	source := game.forMaps()
	wanted := rules.Newcomers{Learn: n.Learn, Target: n.Target, Game: rules.Selector(n.Game)}
	if err := d.makeRoom(d.rules.RoomForNewcomers(source, wanted)); err != nil {
		return err
	}
	return d.rules.SetNewcomers(source, wanted)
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
