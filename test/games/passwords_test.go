package games

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"evenping/rcon"
	"evenping/test/internal/rig"
)

// startOpenArena starts a server with two bots. The setting is the password as its configuration file has it.
func startOpenArena(t *testing.T, setting string) (*realServer, *rig.Process) {
	rig.NeedSlow(t, serverProgram)
	s := newRealServer(t, "openarena", "127.0.0.1:27960")
	s.write("baseoa/password.cfg", "set rconPassword "+setting+"\n")
	process := s.start(serverProgram + " +set fs_homepath " + s.dir + ` +set dedicated 1 +set net_ip 127.0.0.1` +
		` +set sv_master1 "" +set sv_master2 "" +exec password.cfg +map oa_dm1 +addbot sarge +addbot major`)
	return s, process
}

// awaitAnswer polls until the server says something, and returns what.
func (s *realServer) awaitAnswer(password string) (answer error) {
	rig.Eventually(s, time.Minute, func() error {
		time.Sleep(700 * ms)
		_, answer = s.poll(password)
		if errors.Is(answer, rcon.ErrMissed) {
			return answer
		}
		return nil
	})
	return answer
}

func TestEngineOpenArenaTakesPasswordsThatLookLikeComments(t *testing.T) {
	for name, c := range map[string]struct{ setting, password string }{
		"two slashes":       {`"hunter//2"`, "hunter//2"},
		"slash and star":    {`"hunter/*2"`, "hunter/*2"},
		"at the start":      {`"//hunter2"`, "//hunter2"},
		"cut by the server": {"hunter//2", "hunter//2"},
		"no comment":        {`"a/b*c;d\"`, `a/b*c;d\`},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := startOpenArena(t, c.setting)
			if err := s.awaitAnswer(c.password); err != nil {
				t.Errorf("the right password: %v", err)
			}
			if err := s.awaitAnswer("wrong//2"); !errors.Is(err, rcon.ErrRefused) {
				t.Errorf("a wrong password: %v", err)
			}
		})
	}
}

func TestEngineOpenArenaTellsOnePlayer(t *testing.T) {
	s, process := startOpenArena(t, rig.Password)
	s.await(func(rows []rcon.Row) bool { return len(rows) == 2 })
	rig.Must(t, s.inside(func() error { return s.client.Tell(t.Context(), rig.Password, rcon.Row{Slot: 1}, "hello") }))
	rig.Eventually(t, 5*time.Second, func() error {
		if output := process.Output(); !strings.Contains(output, ": tell 1 hello") {
			return fmt.Errorf("the server did not run tell:\n%s", output)
		}
		return nil
	})
}
