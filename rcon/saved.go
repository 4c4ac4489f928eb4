package rcon

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse reads a saved reply to `status`. With ErrUnterminated, it also returns the rows.
func (e Engine) Parse(saved []byte) ([]Row, error) {
	if e.Dialect == "" {
		return nil, errNoRcon
	}
	if len(saved) > MaxReply {
		return nil, errTooLong
	}
	// Without a byte order mark the bytes stay as they are: names and datagram headers are not UTF-8.
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return nil, fmt.Errorf("decoding the reply: %w", err)
	}
	text := withoutDatagramHeaders(strings.ReplaceAll(string(decoded), "\r\n", "\n"))
	if err := e.dialect().checkAnswer(text); err != nil {
		return nil, err
	}
	rows, err := e.dialect().readStatus(reply{text: text, saved: true})
	switch {
	case errors.Is(err, errCut):
		return nil, fmt.Errorf("%w; save all of it, with the line end or blank line that closes it", err)
	case errors.Is(err, ErrWrongGame):
		return nil, explainMissingTable(text)
	}
	return rows, err
}

// loggedHeader matches the titles of a table after a time, or a tag such as [Client].
var loggedHeader = regexp.MustCompile(`(?m)^(\[[^]\n]*\]|(L )?\d[-\d/:. ]*)[: ]+(#|num|cl|id) .* ping `)

// explainMissingTable knows what admins save by mistake. Anything else may be another game's reply.
func explainMissingTable(text string) error {
	text = strings.TrimSpace(strings.TrimPrefix(text, outOfBand))
	switch {
	case text == "":
		return errEmpty
	case strings.HasPrefix(text, "statusResponse"):
		return errGetstatus
	case strings.HasPrefix(text, "{") && strings.Contains(text, `"frametime_ms"`):
		return errStatusJSON
	case loggedHeader.MatchString(text):
		return errConsoleLog
	}
	return ErrWrongGame
}

// withoutDatagramHeaders removes what a packet capture, or a tool such as netcat, leaves around the text.
func withoutDatagramHeaders(text string) string {
	for _, header := range []string{quakePrint, blackOpsPrint, boiiiPrint, goldsrcPrint, quakeworldPrint} {
		if strings.HasPrefix(text, header) {
			return strings.NewReplacer(header, "", "\x00", "").Replace(text)
		}
	}
	return strings.TrimRight(text, "\x00")
}
