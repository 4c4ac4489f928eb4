package test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"evenping/test/internal/rig"
)

func TestARestartWithATypoGoesOnWithTheLastGoodConfig(t *testing.T) {
	parallel(t)
	good := "interface = 'eth0'\n" + serverConfig("duel", game4)
	for name, test := range map[string]struct {
		signal     syscall.Signal
		text, typo string
	}{
		"in a key":         {syscall.SIGUSR2, good + "\nmax_pign = 5", "max_pign"},
		"in the interface": {syscall.SIGKILL, strings.Replace(good, "eth0", "eht0", 1), "eht0"},
	} {
		t.Run(name, func(t *testing.T) {
			l := backendLAN(t)
			d, agent := l.startDuel(true)
			agent.Stop()
			path := filepath.Join(rig.TempDir(t), "evenping.toml")
			launch := rig.Launch{Args: []string{"--backend", l.backend, "--config", path}, Socket: agent.Socket}
			rig.Must(t, os.WriteFile(path, []byte(good), 0o644))
			agent = l.box.StartAgent(launch)
			d.ann.AwaitHold(60*ms, 3*ms, 20*second)
			agent.Command("match start final --force")

			rig.Must(t, os.WriteFile(path, []byte(test.text), 0o644))
			agent.Signal(test.signal)
			agent.Wait()
			agent = l.box.StartAgent(launch)
			if l.backend == "fq" {
				wantSteady(t, d.ann, rig.Watch(2*second), 60*ms)
			}
			d.ann.AwaitHold(60*ms, 3*ms, 20*second)
			agent.AwaitLog(second, "runs on the last good one", test.typo)
			wantText(t, agent.Command("status --json"), test.typo, `"match":"final"`)

			// After a stop with no match, there is nothing to protect.
			agent.Command("match end")
			agent.Stop()
			if refused := l.box.Spawn("run", launch); refused.Wait() != 2 {
				t.Error(refused.Output())
			}
		})
	}
}
