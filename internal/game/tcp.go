package game

var tcpGames = []Game{
	{
		Name:     "tcp",
		Aliases:  []string{"minecraft", "openttd", "terraria", "mmorpg"},
		Engines:  "any game over TCP, without rcon",
		Programs: []string{"openttd", "terrariaserver*"},
		Protocol: TCP,
		MaxPing:  150 * ms,
		Packets:  Packets{Format: "tcp", Confirmed: true, LateAcks: true},
		Roster:   FromTraffic,
	},
}
