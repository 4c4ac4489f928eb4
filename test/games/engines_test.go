package games

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/internal/game"
	"evenping/rcon"
	"evenping/test/internal/rig"
)

// realServer is a game server, alone in a namespace with no way out.
type realServer struct {
	*testing.T
	host       *rig.Host
	game, addr string
	dir        string
	client     *rcon.Client
}

func newRealServer(t *testing.T, gameName, addr string) *realServer {
	descriptor, err := game.Lookup(gameName)
	rig.Must(t, err)
	s := &realServer{t, rig.NewHost(t), gameName, addr, t.TempDir(), rcon.NewClient(descriptor.Rcon, addr)}
	t.Cleanup(func() { s.client.Close() })
	return s
}

func (s *realServer) write(path, content string) {
	path = filepath.Join(s.dir, path)
	rig.Must(s, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
}

func (s *realServer) start(line string) *rig.Process {
	words := strings.Fields(line)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "PATH=/usr/bin:/bin"}
	process := s.host.Start(cmd)
	s.Cleanup(func() {
		if output := process.Output(); s.Failed() {
			s.Log(output[max(0, len(output)-3000):])
		}
	})
	return process
}

// inside runs f where the server can be reached.
func (s *realServer) inside(f func() error) (err error) {
	s.host.Do(func() error {
		err = f()
		return nil // an error here would end the test
	})
	return err
}

func (s *realServer) poll(password string) (rows []rcon.Row, err error) {
	err = s.inside(func() (err error) {
		rows, err = s.client.Poll(s.Context(), password)
		return err
	})
	return rows, err
}

// await polls at the game's pace until check returns true.
func (s *realServer) await(check func([]rcon.Row) bool) {
	s.Helper()
	rig.Eventually(s, time.Minute, func() error {
		time.Sleep(700 * ms)
		rows, err := s.poll(rig.Password)
		if err == nil && !check(rows) {
			err = fmt.Errorf("got %+v", rows)
		}
		return err
	})
}

// players runs the real command, and returns the addresses that it lists.
func (s *realServer) players(password string) (addrs []string, output string) {
	cmd := exec.Command(rig.Binary(), "players", "--json", "--game", s.game, "--rcon", s.addr)
	cmd.Env = []string{"EVENPING_RCON_PASSWORD=" + password}
	process := s.host.Start(cmd)
	var listing struct{ Players []struct{ Addr string } }
	if process.Wait() == 0 {
		rig.Must(s, json.Unmarshal([]byte(process.Output()), &listing))
	}
	for _, p := range listing.Players {
		addrs = append(addrs, p.Addr)
	}
	return addrs, process.Output()
}

func (s *realServer) checkCommand(want ...string) {
	s.Helper()
	if addrs, output := s.players(rig.Password); !slices.Equal(addrs, want) {
		s.Errorf("want %v, got %s", want, output)
	}
	if _, output := s.players("wrong"); !strings.Contains(output, "refused") {
		s.Errorf("with a wrong password: %s", output)
	}
}
