package rcon

// Medal of Honor says in each connectionless packet which way it goes.
const (
	mohaaToServer = outOfBand + "\x02"
	mohaaPrint    = outOfBand + "\x01print\n"
)

var mohaa = dialect{
	newTransport:      newMohaaUDP,
	password:          quake3Password,
	answers:           quake3Answers,
	broadcastsUnknown: true,
	statusCommand:     "status",
	endings:           []string{"\n\n"},
	parse:             quake3Columns.parse,
}

func newMohaaUDP(addr string) transport {
	return newUDP(addr, func(u *udp, req request) error {
		return u.command(mohaaToServer+"rcon "+req.password+" "+req.command, mohaaPrint, req)
	})
}
