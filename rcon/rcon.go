// Package rcon asks a game server who is playing.
//
// It knows dialects of rcon: a transport, the rules for a password, and a parser of the reply to `status`.
// Which dialect a game speaks, and how often it may be asked, is in the Engine of the game's descriptor.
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
	// ErrUnreadable is the ErrMissed of a table with rows that cannot be read, and no human's row that can.
	ErrUnreadable = fmt.Errorf("%w: no player's row can be read; the table has an unknown layout", ErrMissed)
	// ErrUnterminated is the ErrMissed of a saved reply that stops after a whole row, without
	// the line that closes its table. Engine.Parse returns the rows with it.
	ErrUnterminated = fmt.Errorf("%w: the blank line that closes the table is missing, so players may be missing too",
		ErrMissed)
)

var (
	errTooLong  = fmt.Errorf("%w: the reply is longer than %d MiB", ErrMissed, MaxReply>>20)
	errTooMany  = fmt.Errorf("%w: the reply has more than %d rows", ErrMissed, maxRows)
	errDisorder = fmt.Errorf("%w: a part of the reply is missing or out of order", ErrMissed)
	errNoMap    = fmt.Errorf("%w: the server has no map loaded", ErrMissed)
	errNoRcon   = errors.New("this game has no rcon")
	// What an admin may save in place of the server's reply to status.
	errEmpty       = fmt.Errorf("%w: the reply is empty", ErrMissed)
	errNoAddresses = fmt.Errorf("%w: the reply has no addresses, as in a player's console; ask the server for its status",
		ErrMissed)
	errConsoleLog = fmt.Errorf("%w: this is a console log, with other text before each line; "+
		"save the server's reply to status by itself", ErrMissed)
	errGetstatus = fmt.Errorf("%w: this is the reply to getstatus, which has no addresses; "+
		"save the reply to rcon's status", ErrMissed)
	errStatusJSON = fmt.Errorf("%w: this is the reply to status_json, which has no pings; save the reply to status",
		ErrMissed)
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
	// Addr has port 0 where the engine prints none. It is always valid in a row whose Skip is empty or NoPing.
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
	// saved says that the text comes from a file, and timedOut that the wait for more of it is over.
	saved, timedOut bool
}
