package games

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"evenping/test/internal/rig"
)

const (
	darkPlacesServer = "/usr/games/darkplaces-server"
	darkPlacesClient = "/usr/games/darkplaces"
	nexuizData       = "/usr/share/games/nexuiz/data"
	nexuizMap        = "aggressor"
)

func TestEngineNexuizIsLevel(t *testing.T) {
	rig.NeedSlow(t, darkPlacesServer, darkPlacesClient)
	match := nexuizMatch{serverCommand: darkPlacesServer, clientCommand: darkPlacesClient}
	levelsThroughAMapChangeAndAReconnect(t, match.game())
}

// Xonotic signs its connections, which Debian's engine cannot. This expects DarkPlaces 2f25af6 as darkplaces-sdl,
// libd0_blind_id.so.0, any public key as key_0.d0pk, and an identity under that key as key_0.d0si.
func TestBuiltDarkPlacesIsLevelOnSignedConnections(t *testing.T) {
	folder := builtEngine(t, "darkplaces")
	program := filepath.Join(folder, "darkplaces-sdl")
	match := nexuizMatch{
		serverCommand: program + " -dedicated",
		// At one packet for each of the server's, this version times them by the server's, and cannot be timed as well.
		clientCommand: program + " +cl_netfps 125",
		cryptoFolder:  folder,
	}
	levelsThroughAMapChangeAndAReconnect(t, match.game())
	AwaitOutput(t, match.server.Process, "Authenticated connection", len(match.names))
}

// nexuizMatch has the game's own clients.
type nexuizMatch struct {
	serverCommand, clientCommand string
	// cryptoFolder has the library and the keys that sign connections, or is empty.
	cryptoFolder string

	server Engine
	names  []string
}

func (m *nexuizMatch) game() realGame {
	return realGame{name: "nexuiz", port: 26000, start: m.start, join: m.join}
}

func (m *nexuizMatch) start(t *testing.T, host *rig.Host) (changeMap func()) {
	// Unless sv_spectate is off, a newcomer only watches.
	settings := []string{"sv_public 0", "sv_spectate 0", "rcon_password " + rig.Password}
	m.server = m.run(t, host, m.serverCommand+" +map "+nexuizMap, settings)
	AwaitOutput(t, m.server.Process, "Server listening", 1)
	return func() { m.awaitPlayers(t, func() { m.server.Type("changelevel " + nexuizMap) }, m.names...) }
}

func (m *nexuizMatch) join(t *testing.T, host *rig.Host, name, server string) (reconnect func()) {
	m.names = append(m.names, name)
	settings := []string{
		"_cl_name " + name, "r_render 0", "vid_fullscreen 0", "vid_width 64", "vid_height 48",
		"cl_maxfps 125", "cl_maxidlefps 125",
	}
	var client Engine
	m.awaitPlayers(t, func() { client = m.run(t, host, m.clientCommand+" -nosound +connect "+server, settings) }, name)
	return func() { m.awaitPlayers(t, func() { client.Type("disconnect; connect " + server) }, name) }
}

// awaitPlayers does something, and waits until each of the named players has entered the game once more.
func (m *nexuizMatch) awaitPlayers(t *testing.T, do func(), names ...string) {
	t.Helper()
	before := m.server.Output()
	do()
	for _, name := range names {
		entered := name + " connected\n"
		AwaitOutput(t, m.server.Process, entered, strings.Count(before, entered)+1)
	}
}

// run starts an engine in a folder of its own. That has the game's data without the optional textures.
func (m *nexuizMatch) run(t *testing.T, host *rig.Host, command string, settings []string) Engine {
	t.Helper()
	home := t.TempDir()
	data := filepath.Join(home, "data")
	rig.Must(t, os.Mkdir(data, 0o755))
	rig.Must(t, os.Symlink(filepath.Join(nexuizData, "data.pk3"), filepath.Join(data, "data.pk3")))
	rig.Must(t, os.WriteFile(filepath.Join(data, "autoexec.cfg"), []byte(strings.Join(settings, "\n")), 0o644))
	if m.cryptoFolder != "" {
		for _, key := range []string{"key_0.d0pk", "key_0.d0si"} {
			rig.Must(t, rig.CopyFile(filepath.Join(m.cryptoFolder, key), filepath.Join(home, key)))
		}
	}

	words := strings.Fields(command)
	cmd := exec.Command(words[0], append([]string{"-nexuiz", "-basedir", home, "-nohome"}, words[1:]...)...)
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "SDL_VIDEODRIVER=offscreen", "GALLIUM_NOOP=1", "LD_LIBRARY_PATH=" + m.cryptoFolder}
	console, err := cmd.StdinPipe()
	rig.Must(t, err)
	return Engine{host.Start(cmd), t, console}
}
