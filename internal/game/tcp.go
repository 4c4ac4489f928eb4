package game

var tcpGames = []Game{
	{
		Name:     "tcp",
		Aliases:  []string{"minecraft", "openttd", "terraria", "mmorpg"},
		Engines:  "any game over TCP, without rcon",
		Programs: []string{"openttd", "terrariaserver*"},
		Protocol: TCP,
		Packets:  Packets{Format: "tcp", Confirmed: true, LateAcks: true},
	},
}
