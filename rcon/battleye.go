package rcon

import (
	"fmt"
	"strings"
)

// battlEye is the rcon of Arma and DayZ.
var battlEye = dialect{
	newTransport:  newBattlEyeUDP,
	password:      passwordRules{asciiOnly: true},
	statusCommand: "players",
	sayFormat:     "say -1 %s",
	parse:         parseBattlEye,
}

// parseBattlEye reads:
//
//	Players on server:
//	[#] [IP Address]:[Port] [Ping] [GUID] [Name]
//	--------------------------------------------------
//	0   192.0.2.10:2304       47   0123456789abcdef0123456789abcdef(OK) ann
//	1   192.0.2.11:2304       -1   -  bob (Lobby)
//	(2 players in total)
func parseBattlEye(r reply) ([]Row, error) {
	_, table, found := findLine(r.text, lineWith("[#]", "[Ping]"))
	if !found {
		return nil, ErrWrongGame
	}
	rows, err := allocateRows(table)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(table) {
		var total int
		if _, err := fmt.Sscanf(line, "(%d players in total)", &total); err == nil {
			if total != len(rows) {
				return nil, errDisorder
			}
			return rows, nil
		}
		if !strings.HasPrefix(line, "---") {
			rows = append(rows, readBattlEyeRow(strings.TrimSuffix(line, "\n")))
		}
	}
	return nil, errCut
}

func readBattlEyeRow(line string) Row {
	slotWord, rest := cutWord(line)
	address, rest := cutWord(rest)
	pingWord, rest := cutWord(rest)
	_, name := cutWord(rest) // after the GUID
	slot, slotOK := readSlot(slotWord)
	ping, pingOK := readPing(pingWord)
	if !slotOK || !pingOK {
		return unreadable(line)
	}

	row := Row{Slot: slot, Name: printable(strings.TrimSuffix(name, " (Lobby)")), Ping: ping}
	row.setAddress(address, pingCap)
	switch {
	case row.Skip == NoPing && pingWord == "-1":
		row.Skip = Connecting
	case row.Skip == "" && ping == 0:
		row.Skip = NoPing
	}
	return row
}
