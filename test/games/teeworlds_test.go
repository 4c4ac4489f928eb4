package games

import (
	"path/filepath"
	"testing"

	"evenping/test/internal/rig"
)

func TestEngineTeeworldsIsLevel(t *testing.T) {
	const server, client = "/usr/games/teeworlds-server", "/usr/games/teeworlds"
	rig.NeedSlow(t, server, client, "Xvfb")
	teeworlds(server, client, "snd_init 0; cl_show_menu_map 0; gfx_limitfps 1; gfx_maxfps 120").isProbedAndLevelled(t)
}

// The folder teeworlds-0.6.5 has the programs teeworlds_srv and teeworlds of that release, and its folder data.
// With frames shorter than 8 ms, an idle client's own rate wanders by more than the test allows.
func TestBuiltTeeworldsWithTokensIsLevel(t *testing.T) {
	folder := builtEngine(t, "teeworlds-0.6.5")
	teeworlds(filepath.Join(folder, "teeworlds_srv"), filepath.Join(folder, "teeworlds"), "snd_enable 0; cl_cpu_throttle 8").
		isProbedAndLevelled(t)
}

func teeworlds(serverProgram, clientProgram, settings string) udpGame {
	const window = "gfx_screen_width 320; gfx_screen_height 240; "
	return teeworldsFamily(serverProgram, "sv_inactivekick_time 0", clientProgram, window+settings)
}

func teeworldsFamily(serverProgram, serverSettings, clientProgram, clientSettings string) udpGame {
	var (
		server *rig.Process
		joined int
	)
	return udpGame{
		port: 8303, format: "teeworlds", limit: 5 * ms, frame: 40 * ms,
		// An idle client sends after two ticks of 20 ms or after three, as its frames fall: 19.3 to 20.4 times a second.
		lowestUpRate: 19.3,
		start: func(t *testing.T, host *rig.Host) {
			server = startAt(t, host, t.TempDir(), nil, serverProgram,
				"sv_register 0; sv_map dm1; sv_port 8303; "+serverSettings)
			AwaitOutput(t, server, "server name is", 1)
		},
		join: func(t *testing.T, host *rig.Host, name, addr string) {
			startAt(t, host, t.TempDir(), []string{startDisplay(t, host), "GALLIUM_NOOP=1"},
				clientProgram, "gfx_fullscreen 0; cl_show_welcome 0", clientSettings, "player_name "+name, "connect "+addr)
			joined++
			AwaitOutput(t, server, "player has entered the game", joined)
		},
	}
}
