package rcon

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// What Quake 3 prints for a client that has acknowledged nothing lately.
const quake3NoPing = 999 * time.Millisecond

var quake3Answers = []fixedAnswer{
	{"Bad rconpassword", ErrRefused},
	{"No rconpassword", fmt.Errorf("%w; set rconPassword on the server", ErrNoPassword)},
	{"Server is not running", errNoMap},
}

// It can poll Unvanquished too.
var quake3 = dialect{
	newTransport:      newPlainUDP,
	password:          quake3Password,
	answers:           slices.Concat(quake3Answers, unvanquishedAnswers),
	broadcastsUnknown: true,
	statusCommand:     "status",
	endings:           []string{"\n\n", unvanquishedEnd + "\n"},
	parse:             parseQuake3,
}

func parseQuake3(r reply) ([]Row, error) {
	rows, err := quake3Columns.parse(r)
	if errors.Is(err, ErrWrongGame) {
		return parseUnvanquished(r)
	}
	return rows, err
}

// The engine turns a % and each byte above 127 into a dot.
var quake3Password = passwordRules{
	forbidden:        ` "%`,
	forbiddenInWords: "a space or a quote or a %",
	asciiOnly:        true,
	hasComments:      true,
}

var quake3Columns = columns{
	noPing:  quake3NoPing,
	colours: true,
	// Only World of Padman prints a team.
	spectatorTeam: "3",
	accepts: func(h header) bool {
		return h.has("rate") && !h.has("pr") && !h.has("port") && !h.has("guid") && !h.has("playerid")
	},
}

// quake3Colour measures the code after a caret: one letter or digit.
func quake3Colour(code string) int {
	if code == "" {
		return 0
	}
	c := code[0]
	if '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
		return 1
	}
	return 0
}
