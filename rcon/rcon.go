// Package rcon asks a game server who is playing.
//
// It knows dialects of rcon: a transport, the rules for a password, and a parser of the reply to `status`.
// Which dialect a game speaks, and every other fact about the game, is in the game's descriptor.
package rcon

import (
	"errors"
	"fmt"
	"net/netip"
	"time"
)

const (
	// MaxReply is the longest reply that is read, in bytes.
	MaxReply = 1 << 20
	// No engine has more than 255 slots.
	maxRows = 1024
)

var (
	// ErrRefused means that the server does not accept the password, or has none.
	ErrRefused = errors.New("the server refused the rcon password")
	// ErrMissed means that no whole reply came. It says nothing about who is playing.
	ErrMissed = errors.New("missed poll")

	// ErrNoPassword is the ErrRefused of a server whose rcon is switched off.
	ErrNoPassword = fmt.Errorf("%w: it has none", ErrRefused)
	// ErrBanned is the ErrRefused of a server that shuts this host out.
	ErrBanned = fmt.Errorf("%w: it has banned this address", ErrRefused)
	// ErrSilent is the ErrMissed of a server that sent nothing, or where nothing listens.
	ErrSilent = fmt.Errorf("%w: no reply", ErrMissed)
	// ErrWrongGame is the ErrMissed of a reply that this game's engine would not send.
	ErrWrongGame = fmt.Errorf("%w: the reply has no player table; is the game right?", ErrMissed)
)

var (
	errTooLong  = fmt.Errorf("%w: the reply is longer than %d MiB", ErrMissed, MaxReply>>20)
	errTooMany  = fmt.Errorf("%w: the reply has more than %d rows", ErrMissed, maxRows)
	errDisorder = fmt.Errorf("%w: a part of the reply is missing or out of order", ErrMissed)
	errNoMap    = fmt.Errorf("%w: the server has no map loaded", ErrMissed)
	errNoRcon   = errors.New("this game has no rcon")
	// errCut and ErrWrongGame can go away when more of the reply arrives.
	errCut = fmt.Errorf("%w: the reply is cut short", ErrMissed)
	// errMaybeIncomplete comes with the rows, since it is only a suspicion.
	errMaybeIncomplete = fmt.Errorf("%w: a part of the reply seems to be missing", ErrMissed)
)

// Skip is the reason why a row gives no ping to work with.
type Skip string

// A row that is a human with a measured ping has no Skip.
const (
	Bot        Skip = "bot"
	Local      Skip = "local" // plays inside the server's process
	Connecting Skip = "connecting"
	Gone       Skip = "gone"
	NoPing     Skip = "no_ping" // loading, or silent
	Relayed    Skip = "relayed" // behind Steam's relay, so no packet has the address
	TV         Skip = "tv"      // HLTV or SourceTV
	Unreadable Skip = "unreadable"
)

// Row is one client of a server.
type Row struct {
	// Slot is the number that the engine knows the client by: its slot, or its user id.
	Slot int
	// Name has no colour codes and only printable characters.
	Name string
	// Addr has port 0 where the engine prints none.
	Addr netip.AddrPort
	Ping time.Duration
	Skip Skip
	// Spectator is false too where the status reply does not tell.
	Spectator bool
	// Qport is how the client names itself in its packets, if HasQport.
	Qport    uint16
	HasQport bool
}

// reply is the text of one or more packets.
type reply struct {
	text string
	// boundaries are the offsets in text at which the second and later datagrams begin.
	boundaries []int
}
