package games

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"evenping/test/internal/rig"
)

const (
	ddnetServer  = "/usr/games/DDNet-Server"
	ddnetClient  = "/usr/games/DDNet"
	luantiServer = "/usr/games/minetestserver"
	luantiClient = "/usr/games/minetest"
)

// startAt runs a program with a home of its own, and with its output unbuffered.
func startAt(t *testing.T, host *rig.Host, home string, env []string, command ...string) *rig.Process {
	t.Helper()
	cmd := exec.Command("stdbuf", append([]string{"-oL"}, command...)...)
	cmd.Dir = home
	cmd.Env = append([]string{"HOME=" + home, "PATH=/usr/bin:/bin", "LP_NUM_THREADS=0"}, env...)
	process := host.Start(cmd)
	t.Cleanup(func() {
		if output := process.Output(); t.Failed() {
			t.Log(output[max(0, len(output)-1500):])
		}
	})
	return process
}

// startDisplay starts an X server for a client that needs GLX, and returns its variable.
func startDisplay(t *testing.T, host *rig.Host) string {
	t.Helper()
	x := startAt(t, host, t.TempDir(), nil,
		"sh", "-c", "exec Xvfb -displayfd 1 -nolisten unix -screen 0 640x480x24 2>/dev/null")
	AwaitOutput(t, x, "\n", 1)
	return "DISPLAY=:" + strings.TrimSpace(x.Output())
}

func writeSettings(t *testing.T, path string, lines ...string) {
	t.Helper()
	rig.Must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
}

func ddnet() udpGame {
	const settings = "snd_enable 0; gfx_refresh_rate 1; cl_refresh_rate 240; cl_refresh_rate_inactive 240"
	return teeworldsFamily(ddnetServer, "sv_ipv4only 1", ddnetClient, settings)
}

func TestEngineDDNetIsLevel(t *testing.T) {
	rig.NeedSlow(t, ddnetServer, ddnetClient, "Xvfb")
	ddnet().isProbedAndLevelled(t)
}

// luantiUpdates leaves out acknowledgements and the map's blocks, which come in bursts.
func luantiUpdates(payload []byte) int {
	const channelAt, typeAt, blocks, control = 6, 7, 2, 0
	if len(payload) > typeAt && payload[channelAt] != blocks && payload[typeAt] != control {
		return 1
	}
	return 0
}

// luanti has the mods in a folder, if one is named, and more settings.
func luanti(mods string, settings ...string) udpGame {
	var server *rig.Process
	return udpGame{
		port: 30000, format: "luanti", limit: 5 * ms, frame: second / 60, updatesIn: luantiUpdates,
		start: func(t *testing.T, host *rig.Host) {
			home := t.TempDir()
			worldMods := filepath.Join(home, "world/worldmods")
			rig.Must(t, os.CopyFS(worldMods, os.DirFS("testdata/luanti")))
			if mods != "" {
				rig.Must(t, os.CopyFS(worldMods, os.DirFS(mods)))
			}
			writeSettings(t, filepath.Join(home, "server.conf"),
				append(settings, "server_announce = false", "mg_name = singlenode", "ipv6_server = false")...)
			server = startAt(t, host, home, nil, luantiServer,
				"--gameid", "devtest", "--world", "world", "--config", "server.conf")
			AwaitOutput(t, server, "listening on", 1)
		},
		join: func(t *testing.T, host *rig.Host, name, addr string) {
			home := t.TempDir()
			writeSettings(t, filepath.Join(home, "client.conf"),
				"video_driver = null", "enable_sound = false", "viewing_range = 20")
			ip, port, _ := net.SplitHostPort(addr)
			startAt(t, host, home, []string{startDisplay(t, host)}, luantiClient,
				"--go", "--address", ip, "--port", port, "--name", name, "--password", "x", "--config", "client.conf")
			AwaitOutput(t, server, name+" [", 1)
		},
	}
}

func TestEngineLuantiIsLevel(t *testing.T) {
	rig.NeedSlow(t, luantiServer, luantiClient, "Xvfb")
	luanti("").isProbedAndLevelled(t)
}

func TestEngineLuantisModNamesThePlayers(t *testing.T) {
	rig.NeedSlow(t, luantiServer, luantiClient, "Xvfb")
	game := luanti("../../packaging/luanti", "secure.http_mods = evenping", "evenping.token = "+pushToken)
	bed := twoHosts(t, game.port)
	m := game.play(t, bed)
	m.usual = ratesIn(t, m.lines, rig.Watch(probeTime)) // the first seconds have the updates of joining too
	agent := startWithPush(t, bed.server, "luanti", `game = "luanti"`)
	m.wantLevelWithin(15*second, game.limit)

	t.Log("\n" + agent.Command("status"))
	var names []string
	for _, p := range agent.Status().Servers[0].Players {
		names = append(names, p.Name+" on the "+p.Source)
	}
	if got := strings.Join(names, ", "); got != "p0 on the wire, p1 on the wire, p2 on the wire" {
		t.Errorf("the players are %s", got)
	}
}
