package rcon

import "fmt"

const (
	blackOpsPrint = outOfBand + "\x01print\n"
	boiiiPrint    = outOfBand + "print "
)

// The Call of Duty games differ only in how their packets carry a reply.
var (
	cod      = codDialect(newPlainUDP, codColumns.parse)
	blackOps = codDialect(newBlackOpsUDP, codColumns.parse)
	boiii    = codDialect(newBOIIIUDP, parseUnsplitCoD)
	h1mod    = codDialect(newPlainUDP, parseUnsplitCoD)
)

func codDialect(newTransport func(addr string) transport, parse func(reply) ([]Row, error)) dialect {
	return dialect{
		newTransport: newTransport,
		password:     quake3Password,
		answers: []fixedAnswer{
			{"Invalid password", ErrRefused},
			{"Invalid rcon password", ErrRefused},
			{"^1Invalid rcon password", ErrRefused},
			{"You must log in", ErrRefused},
			{"Bad rcon", ErrRefused},
			{"The server must set", fmt.Errorf("%w; set rcon_password on the server", ErrNoPassword)},
			{"No rconpassword", fmt.Errorf(
				"%w, or one under 8 characters; set a longer rcon_password on the server", ErrNoPassword)},
			{"Server is not running", errNoMap},
		},
		statusCommand: "status",
		endings:       []string{"\n"}, // some engines print no blank line
		parse:         parse,
	}
}

var codColumns = columns{
	noPing:  quake3NoPing,
	colours: true,
	accepts: func(h header) bool {
		return h.has("guid") || h.has("playerid") || h.has("xuid") || h.has("qport") && h.has("rate")
	},
}

// parseUnsplitCoD is for clients that never split a reply. A table of theirs is whole without a blank line.
func parseUnsplitCoD(r reply) ([]Row, error) {
	if !r.saved {
		r.text += "\n"
	}
	return codColumns.parse(r)
}

func newBOIIIUDP(addr string) transport {
	return newUDP(addr, func(u *udp, req request) error {
		err := u.command(outOfBand+"rcon "+req.password+" "+req.command, boiiiPrint, req)
		if timedOut(err) {
			return fmt.Errorf("%w; BOIII does not answer a wrong password either", err)
		}
		return err
	})
}

func newBlackOpsUDP(addr string) transport {
	return newUDP(addr, func(u *udp, req request) error {
		return u.command(outOfBand+"\x00"+req.password+" "+req.command+"\x00", blackOpsPrint, req)
	})
}
