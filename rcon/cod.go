package rcon

import "fmt"

const blackOpsPrint = outOfBand + "\x01print\n"

// Black Ops differs from the other Call of Duty games only in its packets.
var (
	cod      = codDialect(newPlainUDP)
	blackOps = codDialect(newBlackOpsUDP)
)

func codDialect(newTransport func(addr string) transport) dialect {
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
		parse:         codColumns.parse,
	}
}

var codColumns = columns{
	noPing:  quake3NoPing,
	colours: true,
	accepts: func(h header) bool {
		return h.has("guid") || h.has("playerid") || h.has("xuid") || h.has("qport") && h.has("rate")
	},
}

func newBlackOpsUDP(addr string) transport {
	return newUDP(addr, func(u *udp, req request) error {
		return u.command(outOfBand+"\x00"+req.password+" "+req.command+"\x00", blackOpsPrint, req)
	})
}
