package games

import (
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"evenping/rcon"
	"evenping/test/internal/bot/room"
	"evenping/test/internal/rig"
)

// These tests ran with ET: Legacy 2.85.0-45-ga8e5f856f, without its server-side skeletons (FEATURE_SERVERMDX).
// The folder etlegacy has the programs etlded.x86_64 and etl.x86_64, the modules qagame, cgame and ui
// (NAME.mp.x86_64.so), and the folder etmain of its source with the generated ui/version_generated.h.
// Nothing of the original game is needed.

func TestBuiltETLegacyLevelsThroughAMapChangeAndAReconnect(t *testing.T) {
	// The default, and what the game's configurations for tournaments set.
	for _, rate := range []string{"20", "40"} {
		t.Run("sv_fps "+rate, func(t *testing.T) {
			levelsThroughAMapChangeAndAReconnect(t, newETLegacy(t).game(rate))
		})
	}
}

func TestBuiltETLegacyListsTeamsAndShowsAMessage(t *testing.T) {
	et := newETLegacy(t)
	s := newRealServer(t, "et", "127.0.0.1:27960")
	et.startServer(t, s.host)
	s.checkCommand()

	var clients []Engine
	for _, name := range []string{"ann", "^1b^7o b", "cy"} {
		clients = append(clients, et.startClient(t, s.host, s.addr, "name "+name))
	}
	s.await(func(rows []rcon.Row) bool {
		return slices.EqualFunc(rows, []string{"ann", "bo b", "cy"}, func(row rcon.Row, name string) bool {
			return row.Name == name && row.Addr.Port() != 0
		})
	})

	wantTeams := func(want map[int]string) {
		t.Helper()
		time.Sleep(second) // for the game's rate limit
		var roles map[int]rcon.Role
		rig.Must(t, s.inside(func() (err error) {
			roles, err = s.client.Roles(t.Context(), rig.Password)
			return err
		}))
		inTeam := func(role rcon.Role, team string) bool { return role.Team == team }
		maps.DeleteFunc(roles, func(_ int, role rcon.Role) bool { return role.Spectator })
		if roles == nil || !maps.EqualFunc(roles, want, inTeam) {
			t.Errorf("got the roles %#v, want the teams %v", roles, want)
		}
	}
	wantTeams(map[int]string{})
	et.joinTeam(t, clients[0], "allies")
	et.joinTeam(t, clients[2], "axis")
	wantTeams(map[int]string{0: "allies", 2: "axis"})

	rig.Must(t, s.inside(func() error { return s.client.Say(t.Context(), rig.Password, "match over: fair") }))
	for _, client := range clients {
		AwaitOutput(t, client.Process, "match over: fair", 1)
	}

	et.expect(t, "ClientDisconnect", 1, func() { clients[0].Type("disconnect") })
	wantTeams(map[int]string{2: "axis"})
}

// etLegacy is an installation of ET: Legacy, and its server once that runs.
type etLegacy struct {
	programs, data string
	server         Engine
}

func newETLegacy(t *testing.T) *etLegacy {
	et := &etLegacy{programs: builtEngine(t, "etlegacy"), data: t.TempDir()}
	mod := filepath.Join(et.data, "legacy")
	rig.Must(t, os.Mkdir(mod, 0o755))
	rig.Must(t, os.Symlink(filepath.Join(et.programs, "etmain"), filepath.Join(et.data, "etmain")))
	for _, module := range []string{"qagame", "cgame", "ui"} {
		file := module + ".mp.x86_64.so"
		rig.Must(t, os.Symlink(filepath.Join(et.programs, file), filepath.Join(mod, file)))
	}

	const animationsFile = "animations/human_base.anim"
	animations, err := os.ReadFile(filepath.Join(et.programs, "etmain", animationsFile))
	rig.Must(t, err)
	rig.Must(t, os.CopyFS(mod, fstest.MapFS{
		"pak0.pk3":      {Data: []byte("The engine only checks that this file is there.")},
		"maps/room.bsp": {Data: room.EnemyTerritoryBSP()},
		animationsFile:  {Data: withoutSkeletons(animations)},
		"empty.mdx":     {Data: emptySkeleton()},
	}))
	return et
}

// game is played with so many frames and snapshots a second.
func (et *etLegacy) game(rate string) realGame {
	return realGame{
		name: "et",
		port: 27960,
		start: func(t *testing.T, host *rig.Host) func() {
			et.startServer(t, host, "sv_fps "+rate)
			return func() { et.expect(t, "ClientBegin", 3, func() { et.server.Type("devmap room") }) }
		},
		join: func(t *testing.T, host *rig.Host, name, server string) func() {
			client := et.startClient(t, host, server, "name "+name, "snaps "+rate)
			et.joinTeam(t, client, "axis")
			return func() {
				et.expect(t, "ClientBegin", 1, func() { client.Type("reconnect") })
				et.joinTeam(t, client, "axis")
			}
		},
	}
}

// withoutSkeletons makes a list of animations do with emptySkeleton. A negative speed would be measured on the bones.
func withoutSkeletons(animations []byte) []byte {
	animations = regexp.MustCompile(`"\S+\.mdx"`).ReplaceAll(animations, []byte(`"empty.mdx"`))
	return regexp.MustCompile(`\s-\d+`).ReplaceAll(animations, []byte(" 100"))
}

// emptySkeleton is an MDX file without bones or frames.
func emptySkeleton() []byte {
	const (
		version = 2
		length  = 96
	)
	file := make([]byte, length)
	copy(file, "MDXW")
	binary.LittleEndian.PutUint32(file[4:], version)
	binary.LittleEndian.PutUint32(file[length-4:], length)
	return file
}

func (et *etLegacy) start(t *testing.T, host *rig.Host, program, command string, settings ...string) Engine {
	t.Helper()
	settings = append(settings, "fs_basepath "+et.data, "com_motd 0")
	engine := start(t, host, filepath.Join(et.programs, program), command, settings)
	t.Cleanup(func() {
		if output := engine.Output(); t.Failed() {
			t.Log(output[max(0, len(output)-3000):])
		}
	})
	return engine
}

// startServer starts a server that talks to no master server, and limits rcon as its shipped configuration does.
func (et *etLegacy) startServer(t *testing.T, host *rig.Host, settings ...string) {
	t.Helper()
	settings = append(settings, "dedicated 1", "sv_advert 0", "sv_protect 1", "rconPassword "+rig.Password,
		"sv_pure 0", "sv_lanForceRate 0", "g_gametype 2", `g_customConfig ""`, "g_doWarmup 1")
	// With cheats on, clients may skip drawing. The warm-up never ends, and anyone may join any team.
	et.server = et.start(t, host, "etlded.x86_64", "+devmap room", settings...)
	AwaitOutput(t, et.server.Process, "Game Initialization completed", 1)
}

// startClient returns once the client is in the game, as a spectator. It draws nothing.
func (et *etLegacy) startClient(t *testing.T, host *rig.Host, server string, settings ...string) (client Engine) {
	t.Helper()
	settings = append(settings, "net_port 0", "s_initsound 0", "com_recommendedSet 1", "com_introPlayed 1",
		"com_maxfpsUnfocused 125", "r_mode -1", "r_customwidth 64", "r_customheight 48", "r_fullscreen 0",
		"r_allowSoftwareGL 1", "r_norefresh 1", "r_skipBackEnd 1")
	et.expect(t, "ClientBegin", 1, func() { client = et.start(t, host, "etl.x86_64", "+connect "+server, settings...) })
	return client
}

func (et *etLegacy) joinTeam(t *testing.T, client Engine, team string) {
	t.Helper()
	time.Sleep(second) // for the server's flood protection
	et.expect(t, "ClientBegin", 1, func() { client.Type("cmd team " + team) })
}

// expect runs f, and waits until the server has printed the text so many more times.
func (et *etLegacy) expect(t *testing.T, text string, times int, f func()) {
	t.Helper()
	before := strings.Count(et.server.Output(), text)
	f()
	AwaitOutput(t, et.server.Process, text, before+times)
}
