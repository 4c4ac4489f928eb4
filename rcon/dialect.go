package rcon

import "strings"

// dialects has each dialect under the name that a game's descriptor gives.
var dialects = map[string]*dialect{
	"quake2":       &quake2,
	"quake3":       &quake3,
	"unvanquished": &unvanquished,
	"mohaa":        &mohaa,
	"cod":          &cod,
	"blackops":     &blackOps,
	"boiii":        &boiii,
	"h1mod":        &h1mod,
	"goldsrc":      &goldsrc,
	"source":       &source,
	"cs2":          &cs2,
	"darkplaces":   &darkplaces,
	"quakeworld":   &quakeworld,
	"battleye":     &battlEye,
	"webrcon":      &webRcon,
}

// dialect is one way to ask for a server's status, and to read the reply.
type dialect struct {
	newTransport func(addr string) transport
	overTCP      bool
	password     passwordRules
	answers      []fixedAnswer
	// refusesWhenBusy says that the engine can refuse the right password.
	refusesWhenBusy bool
	// broadcastsUnknown says that the engine may show a command that it lacks to all players.
	broadcastsUnknown bool

	// sayFormat, if set, takes a text for all players in another way than Quake does.
	sayFormat string

	statusCommand string
	// A whole reply to status ends in one of endings. Until one does, it is not worth parsing.
	endings []string
	parse   func(reply) ([]Row, error)
}

// fixedAnswer is a reply that is known by how it starts, such as a refusal, and what it means.
type fixedAnswer struct {
	prefix string
	err    error
}

// checkAnswer returns the error that a fixed answer stands for, or nil for any other text.
func (d *dialect) checkAnswer(text string) error {
	for _, answer := range d.answers {
		if strings.HasPrefix(text, answer.prefix) {
			return answer.err
		}
	}
	return nil
}

// readStatus parses a reply to status, and applies the checks that all layouts share.
func (d *dialect) readStatus(r reply) ([]Row, error) {
	rows, err := d.parse(r)
	if len(rows) > maxRows {
		return nil, errTooMany
	}
	if hasOnlyUnreadablePlayers(rows) {
		return nil, ErrUnreadable
	}
	return rows, err
}

// hasOnlyUnreadablePlayers finds a table that would pass for that of an empty server.
// Readable rows of bots prove little: they lack the address, which is most often the trouble.
func hasOnlyUnreadablePlayers(rows []Row) bool {
	var anyUnreadable bool
	for _, row := range rows {
		switch row.Skip {
		case Unreadable:
			anyUnreadable = true
		case Bot, TV, Local:
		default:
			return false
		}
	}
	return anyUnreadable
}
