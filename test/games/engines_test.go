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
	game, err := rcon.Lookup(gameName)
	rig.Must(t, err)
	s := &realServer{t, rig.NewHost(t), gameName, addr, t.TempDir(), rcon.NewClient(game, addr)}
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

func TestEngineDarkPlaces(t *testing.T) {
	rig.NeedSlow(t, "/usr/games/nexuiz-server")
	for _, secure := range []string{"0", "1", "2"} {
		t.Run("rcon_secure "+secure, func(t *testing.T) {
			s := newRealServer(t, "nexuiz", "127.0.0.1:26000")
			s.write("data/server.cfg", "sv_public 0\nmaxplayers 24\nbot_number 16\nbot_join_empty 1\nskill 0\n"+
				"rcon_secure "+secure+"\nrcon_password "+rig.Password+"\n")
			s.start("/usr/games/nexuiz-server -userdir " + s.dir +
				" +sv_public 0 -port 26000 +exec server.cfg +map aggressor")
			s.await(func(rows []rcon.Row) bool { return len(rows) == 16 }) // two datagrams' worth

			received := joinDarkPlaces(t, s.host.ListenUDP("127.0.0.2:40000"), s.addr)
			var human rcon.Row
			s.await(func(rows []rcon.Row) bool {
				rows = slices.DeleteFunc(rows, func(row rcon.Row) bool { return row.Skip == rcon.Bot })
				if len(rows) == 1 {
					human = rows[0]
				}
				return human.Addr.String() == "127.0.0.2:40000" && human.Name == "newcomer" && human.Spectator
			})
			const message = "evenping: 40 ms added to your ping"
			rig.Must(t, s.inside(func() error { return s.client.Tell(t.Context(), rig.Password, human, message) }))
			rig.Eventually(t, 20*second, func() error {
				if !strings.Contains(received(), "tells you> "+message+"\n") {
					return errors.New("the player was not told")
				}
				return nil
			})
			s.checkCommand("127.0.0.2:40000")
		})
	}
}

func TestEngineMvdsv(t *testing.T) {
	rig.NeedSlow(t, "/usr/games/mvdsv")
	for _, crypt := range []string{"1", "0"} {
		t.Run("sv_crypt_rcon "+crypt, func(t *testing.T) {
			s := newRealServer(t, "mvdsv", "127.0.0.1:27500")
			s.write("qw/maps/start.bsp", emptyQuakeMap())
			s.write("qw/server.cfg", "sv_progtype 1\nsv_getrealip 0\nmaxclients 8\nmaxspectators 4\n"+
				"sv_enable_cmd_minping 1\n"+
				"sv_crypt_rcon "+crypt+"\nrcon_password "+rig.Password+"\n")
			rig.Must(t, rig.CopyFile("/usr/lib/quakeworld/ktx/qwprogs.so", filepath.Join(s.dir, "qw/qwprogs.so")))
			server := s.start("/usr/games/mvdsv -basedir " + s.dir + " -ip 127.0.0.1 -port 27500")
			s.await(func(rows []rcon.Row) bool { return len(rows) == 0 })

			joinQuakeWorld(t, s.host.ListenUDP("127.0.0.2:40000"), s.addr, `\name\two words`, 20*ms)
			joinQuakeWorld(t, s.host.ListenUDP("127.0.0.3:40000"), s.addr, `\name\watcher\spectator\1`, 80*ms)
			s.await(func(rows []rcon.Row) bool {
				near := func(row rcon.Row, rtt time.Duration) bool {
					return row.Skip == "" && rtt <= row.Ping && row.Ping < rtt+30*ms
				}
				if len(rows) != 2 || !near(rows[0], 20*ms) || !near(rows[1], 80*ms) {
					return false
				}
				t.Logf("at 20 and 80 ms, status says %s and %s", rows[0].Ping, rows[1].Ping)
				return rows[0].Name == "two words" && !rows[0].Spectator && rows[1].Spectator
			})

			rig.Must(t, s.inside(func() error {
				hazards, err := s.client.Hazards(t.Context(), rig.Password)
				if len(hazards) != 1 || !strings.Contains(hazards[0], "sv_enable_cmd_minping") {
					t.Errorf("the hazards are %q", hazards)
				}
				return err
			}))

			var limited bool
			for range 15 {
				_, err := s.poll(rig.Password)
				limited = limited || err != nil
				if errors.Is(err, rcon.ErrRefused) {
					t.Fatal("the rate limit was taken for a wrong password")
				}
			}
			if !limited {
				t.Error("the rate limit was not reached")
			}
			s.await(func(rows []rcon.Row) bool { return len(rows) == 2 })
			if crypt == "1" && strings.Contains(server.Output(), rig.Password) {
				t.Error("the server has printed the password")
			}
			time.Sleep(1100 * ms) // for the rate limit
			s.checkCommand("127.0.0.2:0", "127.0.0.3:0")
		})
	}
}
