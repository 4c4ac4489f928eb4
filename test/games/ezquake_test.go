package games

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"evenping/test/internal/bot/quakedata"
	"evenping/test/internal/rig"
)

const (
	mvdsvProgram   = "/usr/games/mvdsv"
	ezQuakeProgram = "/usr/lib/games/ezquake/ezquake"
	ktxLibrary     = "/usr/lib/quakeworld/ktx/qwprogs.so"
)

// quakeWorldFolder has the files that the server and the client need.
func quakeWorldFolder(t *testing.T) string {
	t.Helper()
	client, err := os.ReadFile(ezQuakeProgram)
	rig.Must(t, err)
	ktx, err := os.ReadFile(ktxLibrary)
	rig.Must(t, err)

	dir := t.TempDir()
	writeGameFiles(t, filepath.Join(dir, "id1"), quakedata.QuakeWorld(client, ktx))
	writeGameFiles(t, filepath.Join(dir, "qw"), quakedata.Files{
		"qwprogs.so": ktx,
		"server.cfg": []byte("sv_progtype 1\nsv_getrealip 0\nmaxclients 8\nmaxfps 77\nsv_maxrate 50000\n" +
			"set k_maxclients 8\nrcon_password " + rig.Password + "\n"),
	})
	return dir
}

func quakeWorldGame() realGame {
	const entered = " entered the game"
	var server Engine
	start := func(t *testing.T, host *rig.Host) func() {
		dir := quakeWorldFolder(t)
		server = startIn(t, host, dir, exec.Command(mvdsvProgram, "-basedir", dir, "-port", "27500"))
		AwaitOutput(t, server.Process, "Initialized", 1)
		return func() {
			joined := strings.Count(server.Output(), entered)
			server.Type("map " + quakedata.Map)
			AwaitOutput(t, server.Process, entered, joined+3)
		}
	}
	join := func(t *testing.T, host *rig.Host, name, addr string) func() {
		start := func() Engine {
			dir := quakeWorldFolder(t)
			args := "-basedir " + dir + " -nohome -nosound -mem 64 -window -width 320 -height 240 " +
				"+set sys_yieldcpu 1 +set cl_maxfps 77 +set rate 50000 +set name " + name + " +connect " + addr
			return startIn(t, host, dir, exec.Command(ezQuakeProgram, strings.Fields(args)...))
		}
		return joinByStarting(t, start, server, name+entered)
	}
	return realGame{name: "quakeworld", port: 27500, slowStart: 5 * second, start: start, join: join}
}

func TestEngineQuakeWorldIsLevel(t *testing.T) {
	rig.NeedSlow(t, mvdsvProgram, ezQuakeProgram)
	levelsThroughAMapChangeAndAReconnect(t, quakeWorldGame())
}
