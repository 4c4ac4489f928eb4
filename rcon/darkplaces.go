package rcon

import (
	"bytes"
	"crypto/hmac"
	"fmt"
	"strings"

	"golang.org/x/crypto/md4" //nolint:staticcheck // the engine's choice
)

var darkplaces = dialect{
	newTransport: func(addr string) transport { return newUDP(addr, exchangeWithHMAC) },
	answers: []fixedAnswer{
		{"^1server denied rcon access", ErrRefused},
		{"server denied rcon access", ErrRefused},
	},
	refusesWhenBusy: true, // when other requests have pushed our challenge out
	statusCommand:   "status 1",
	endings:         []string{"\n"},
	parse:           parseDarkPlaces,
}

// exchangeWithHMAC signs a challenge and the command: the one form that every setting of rcon_secure accepts.
func exchangeWithHMAC(u *udp, req request) error {
	challenge, err := getDarkPlacesChallenge(u)
	if err != nil {
		return err
	}
	signed := challenge + " " + req.command
	mac := hmac.New(md4.New, []byte(req.password))
	mac.Write([]byte(signed))
	err = u.command(outOfBand+"srcon HMAC-MD4 CHALLENGE "+string(mac.Sum(nil))+" "+signed, quakeworldPrint, req)
	if timedOut(err) { // older versions say nothing to a wrong password
		return fmt.Errorf("%w: it gives a challenge, and ignores the answer", ErrRefused)
	}
	return err
}

func getDarkPlacesChallenge(u *udp) (challenge string, err error) {
	if err := u.send(outOfBand + "getchallenge"); err != nil {
		return "", err
	}
	err = u.receive(func(datagram []byte) (progress, error) {
		text, ok := bytes.CutPrefix(datagram, []byte(outOfBand+"challenge "))
		if !ok {
			return unrecognized, nil
		}
		challenge, _, _ = strings.Cut(string(text), "\x00")
		return finished, nil
	})
	return challenge, err
}

// parseDarkPlaces counts the rows, since nothing marks the last. A name comes last and has no line end.
func parseDarkPlaces(r reply) ([]Row, error) {
	countLine, body, _ := findLine(r.text, lineWith("players: ", " active "))
	countText, _ := cutWord(strings.TrimPrefix(countLine, "players:"))
	count, hasCount := readSlot(countText)
	_, body, hasHeader := findLine(body, lineWith("^2IP ", " ping "))
	switch {
	case !hasCount:
		return nil, ErrWrongGame
	case !hasHeader:
		return nil, fmt.Errorf("%w, or is not to `status 1`", errCut)
	case count > maxRows:
		return nil, errTooMany
	}

	rows := make([]Row, 0, count)
	for range count {
		line, rest, whole := strings.Cut(body, "\n")
		row := readDarkPlacesRow(line)
		mayBeNewcomer := row.Skip == "" && row.Ping == 0 // only the whole name tells
		if !whole && (row.Skip == Unreadable || mayBeNewcomer) {
			return nil, errCut
		}
		rows = append(rows, row)
		body = rest
	}
	return checkOrder(rows)
}

// readDarkPlacesRow reads: ^COLOURaddress loss ping time frags #slot ^7name.
func readDarkPlacesRow(line string) Row {
	const spectatorFrags = "-666"
	colouredAddress, rest := cutWord(line)
	_, rest = cutWord(rest) // loss
	pingText, rest := cutWord(rest)
	_, rest = cutWord(rest) // time
	frags, rest := cutWord(rest)
	slotText, rest := cutWord(rest)

	name, hasName := strings.CutPrefix(trimLeft(rest), "^7")
	slot, hasSlot := readSlot(strings.TrimPrefix(slotText, "#"))
	ping, hasPing := readPing(pingText)
	if !hasName || !hasSlot || !hasPing || len(colouredAddress) < len("^3") || colouredAddress[0] != '^' {
		return unreadable(line)
	}
	row := Row{
		Slot:      slot,
		Name:      printable(withoutColours(name, darkPlacesColour)),
		Ping:      ping,
		Spectator: frags == spectatorFrags,
	}
	address := colouredAddress[len("^3"):]
	row.setAddress(address, pingCap)
	switch {
	case address == "botclient":
		row.Skip = Bot
	case row.Skip == "" && row.Ping == 0 && name == "unconnected": // the engine's name for a newcomer
		row.Skip = Connecting
	}
	return row
}

// darkPlacesColour measures the code after a caret: a digit, or an x and three hexadecimal digits.
func darkPlacesColour(code string) int {
	switch {
	case code != "" && '0' <= code[0] && code[0] <= '9':
		return 1
	case len(code) >= 4 && code[0] == 'x' && strings.Trim(code[1:4], "0123456789abcdefABCDEF") == "":
		return 4
	}
	return 0
}
