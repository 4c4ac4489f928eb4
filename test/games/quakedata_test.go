package games

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"evenping/test/internal/bot/quakedata"
	"evenping/test/internal/rig"
)

func writeGameFiles(t *testing.T, dir string, files quakedata.Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		rig.Must(t, os.WriteFile(path, content, 0o644))
	}
}

// startIn starts an engine without a screen or sound, which keeps all its files in dir.
func startIn(t *testing.T, host *rig.Host, dir string, cmd *exec.Cmd) Engine {
	t.Helper()
	// The Quake 2 engines refuse to run as root.
	const nobody = 65534
	rig.Must(t, os.Chmod(filepath.Dir(dir), 0o755))
	rig.Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chown(path, nobody, nobody))
	}))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	cmd.Dir = dir
	cmd.Env = []string{
		"HOME=" + dir, "PATH=/usr/bin:/bin",
		"SDL_VIDEODRIVER=offscreen", "SDL_AUDIODRIVER=dummy", "GALLIUM_NOOP=1", "LP_NUM_THREADS=0",
	}
	console, err := cmd.StdinPipe()
	rig.Must(t, err)
	process := host.Start(cmd)
	t.Cleanup(func() {
		if output := process.Output(); t.Failed() {
			t.Log(output[max(0, len(output)-1500):])
		}
	})
	return Engine{process, t, console}
}

// joinByStarting starts a client, and waits until the server prints the text once more.
// These clients have no console on standard input, so to reconnect is to quit and start again.
func joinByStarting(t *testing.T, start func() Engine, server Engine, entered string) (reconnect func()) {
	t.Helper()
	var client Engine
	join := func() {
		before := strings.Count(server.Output(), entered)
		client = start()
		AwaitOutput(t, server.Process, entered, before+1)
	}
	join()
	return func() {
		client.Signal(syscall.SIGTERM)
		client.Wait()
		join()
	}
}
