package game

// udpGames have no rcon that lists addresses. Their packets are read in user space.
var udpGames = []Game{
	{
		Name:    "udp",
		Engines: "any game over UDP, without rcon",
		Packets: anyFormat,
	},
	{
		Name:     "bedrock",
		Aliases:  []string{"minecraftbedrock", "mcpe"},
		Engines:  "Minecraft Bedrock",
		Programs: []string{"bedrock_server"},
		Port:     19132,
		Packets:  Packets{Format: "raknet", Sampled: true, Confirmed: true},
	},
	{
		Name:     "luanti",
		Aliases:  []string{"minetest"},
		Engines:  "Luanti",
		Programs: []string{"luantiserver", "minetestserver"},
		Port:     30000,
		Packets:  Packets{Format: "luanti", Sampled: true, Confirmed: true},
	},
	{
		Name:     "ddnet",
		Aliases:  []string{"teeworlds"},
		Engines:  "DDNet, Teeworlds",
		Programs: []string{"ddnet-server", "teeworlds_srv", "teeworlds-server"},
		Port:     8303,
		Packets:  Packets{Format: "teeworlds", Sampled: true, Confirmed: true},
	},
	{
		Name:     "sauerbraten",
		Aliases:  []string{"cube2"},
		Engines:  "Cube 2: Sauerbraten",
		Programs: []string{"sauer_server", "cube2_server"},
		Port:     28785,
		Packets:  Packets{Format: "enet", Sampled: true, Confirmed: true},
	},
}

// AutoFormat stands for whichever of SampledFormats fits.
const AutoFormat = "auto"

// SampledFormats are the packet formats that internal/measure/transport reads in user space.
var SampledFormats = []string{"enet", "raknet", "kcp", "luanti", "teeworlds", "litenetlib", "quake3", "netchan"}

// anyFormat needs no other proof, since a format that is read in user space proves itself for each player.
var anyFormat = Packets{Format: AutoFormat, Sampled: true, Confirmed: true}
