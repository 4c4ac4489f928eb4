package rcon

import (
	"fmt"
	"strings"
)

var quake2 = dialect{
	newTransport: newPlainUDP,
	password: passwordRules{
		forbidden:        ` "`,
		forbiddenInWords: "a space or a quote",
		asciiOnly:        true,
		hasComments:      true,
	},
	answers: []fixedAnswer{
		{"Bad rcon_password", ErrRefused}, // also where there is none
		{"No server running", errNoMap},
	},
	statusCommand: "status",
	endings:       []string{"\n\n"},
	parse:         parseQuake2,
}

var quake2Columns = columns{
	noPing: pingCap,
	accepts: func(h header) bool {
		isQuake3 := h.has("qport") && h.has("rate")
		isCoD := h.has("bot") || h.has("guid")
		return h.has("lastmsg") && !isQuake3 && !isCoD
	},
}

func parseQuake2(r reply) ([]Row, error) {
	// These are no fixed answers, since a limited password gets them for the other commands too, and may still poll.
	if strings.HasPrefix(r.text, "This command is not permitted") || strings.HasPrefix(r.text, "Rcon command 'status") {
		return nil, fmt.Errorf("%w: it is a limited one; allow it status with addlrconcmd", ErrRefused)
	}
	// Q2PRO prints no header for an empty server.
	_, afterMap, _ := strings.Cut(r.text, "\n\n")
	if strings.HasPrefix(r.text, "Current map: ") && strings.HasPrefix(afterMap, "No UDP clients.\n") {
		return nil, nil
	}
	return quake2Columns.parse(r)
}
