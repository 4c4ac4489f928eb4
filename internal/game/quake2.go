package game

import "evenping/rcon"

var quake2Games = []Game{
	{
		Name:     "quake2",
		Aliases:  []string{"q2", "yamagi", "yquake2", "q2pro", "r1q2"},
		Engines:  "id, Yamagi, Q2PRO, R1Q2",
		Programs: []string{"q2ded*", "q2proded*", "r1q2ded*"},
		Console: Console{
			Password: "rcon_password",
			Homes:    []string{".yq2", ".q2pro"},
			Folders:  []string{"baseq2"},
			Configs:  []string{"autoexec.cfg"},
		},
		Port:    27910,
		Packets: Packets{Format: "netchan", Confirmed: true},
		// The engines limit only bad passwords.
		Rcon: rcon.Engine{
			Dialect: "quake2", MinGap: 250 * ms, MeanGap: 500 * ms,
			Hazards: []rcon.Hazard{yamagiHang, pingsTurnedOff},
		},
		// R1Q2 averages 64 samples, the others 16. Waiting too long only costs time.
		Ping: Ping{Samples: 64, History: 16, UsualGap: 100 * ms, Step: 2 * ms},
		Warnings: []string{
			"id's engine and Yamagi print the rcon password at every poll: " +
				"keep the console and its log private, or run Q2PRO",
		},
	},
}
