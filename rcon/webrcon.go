package rcon

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"
	"time"
)

// webRcon is Rust's.
var webRcon = dialect{
	newTransport: newWebSocket,
	overTCP:      true,
	// The password is the path of a URL.
	password: passwordRules{
		forbidden:        " \"#%/<>?[\\]^`{|}",
		forbiddenInWords: "a space or one of \" # % / < > ? [ \\ ] ^ ` { | }",
		asciiOnly:        true,
	},
	statusCommand: "playerlist",
	parse:         parseRustPlayers,
}

// rustPlayer is an entry of the JSON list that playerlist prints.
type rustPlayer struct {
	SteamID     uint64 `json:",string"`
	DisplayName string
	Address     string
	Ping        *int32
}

func parseRustPlayers(r reply) ([]Row, error) {
	var entries []json.RawMessage
	err := json.NewDecoder(strings.NewReader(r.text)).Decode(&entries)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errCut
	case err != nil || entries == nil:
		return nil, ErrWrongGame
	case len(entries) > maxRows:
		return nil, errTooMany
	}
	rows := make([]Row, len(entries))
	for i, entry := range entries {
		rows[i] = readRustPlayer(entry)
	}
	return rows, nil
}

// readRustPlayer takes the number of the Steam account for the slot, since the game has none.
func readRustPlayer(entry json.RawMessage) Row {
	var p rustPlayer
	if err := json.Unmarshal(entry, &p); err != nil || p.Ping == nil {
		return unreadable(string(entry))
	}
	row := Row{
		Slot: int(p.SteamID & math.MaxInt32),
		Name: printable(p.DisplayName),
		Ping: time.Duration(*p.Ping) * time.Millisecond,
	}
	if row.Ping <= 0 {
		row.Ping = pingCap
	}
	row.setAddress(p.Address, pingCap)
	return row
}
