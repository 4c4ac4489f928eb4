// Package match puts bots on a real OpenArena server, each at the end of its own line.
package match

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"evenping/test/games"
	"evenping/test/internal/bot"
	"evenping/test/internal/bot/room"
	"evenping/test/internal/rig"
)

// An endless deathmatch without items, in which everybody spawns with the bots' weapons.
var rules = []string{
	"bot_enable 0", "fraglimit 0", "timelimit 0", "g_spawnprotect 0", "g_elimination 1",
	"elimination_startHealth 100", "elimination_startArmor 0",
	"elimination_rocket 0", "elimination_railgun 0", "elimination_lightning 0", "elimination_plasmagun 0",
}

// Match is a running game, between two network namespaces of its own.
type Match struct {
	Bots  []*bot.Bot
	Lines []*rig.Line

	host   *rig.Host
	server games.Engine
}

// Start returns once a bot is playing at each round trip. Settings go to the server.
func Start(t rig.T, seed uint64, distances []time.Duration, settings ...string) *Match {
	t.Helper()
	rig.Need(t, games.Programs...)
	n := network{server: rig.NewHost(t), players: rig.NewHost(t), device: "eth0", game: "198.51.100.1:27960"}
	n.server.Connect("eth0", n.players, "eth0", "")
	n.server.IP("addr add 198.51.100.1/24 dev eth0")
	return n.start(t, seed, distances, settings)
}

// StartBehind is Start with the router between the server and the bots. The agent is then the router's to run.
func StartBehind(t rig.T, router *games.Router, seed uint64, distances []time.Duration, settings ...string) *Match {
	t.Helper()
	rig.Need(t, games.Programs...)
	n := network{server: router.Server, players: router.Players, device: "players0", game: games.RoutedServer + ":27960"}
	return n.start(t, seed, distances, settings)
}

// network is where a match is played. The device is the players'.
type network struct {
	server, players *rig.Host
	device, game    string
}

func (n network) start(t rig.T, seed uint64, distances []time.Duration, settings []string) *Match {
	t.Helper()
	m := &Match{host: n.server}
	home := t.TempDir()
	maps := filepath.Join(home, "baseoa", "maps")
	rig.Must(t, os.MkdirAll(maps, 0o755))
	rig.Must(t, os.WriteFile(filepath.Join(maps, "room.bsp"), room.BSP(), 0o644))
	own := []string{"fs_homepath " + home, fmt.Sprint("sv_maxclients ", len(distances))}
	m.server = games.StartServerOn(t, m.host, "room", slices.Concat(rules, settings, own)...)

	for i, distance := range distances {
		address := fmt.Sprint("198.51.100.", 10+i)
		n.players.IP("addr add " + address + "/24 dev " + n.device)
		line := rig.NewLine(n.players, address+":40000", m.host, n.game, distance)
		var conn net.Conn
		n.players.Do(func() (err error) {
			conn, err = net.Dial("udp4", line.Addr)
			return err
		})
		b := bot.New(fmt.Sprint("bot", i), seed+uint64(i))
		m.Bots = append(m.Bots, b)
		m.Lines = append(m.Lines, line)
		ended := make(chan struct{})
		t.Cleanup(func() { <-ended })
		go func() {
			defer close(ended)
			defer conn.Close()
			if err := b.Play(t.Context(), conn); err != nil {
				t.Errorf("%v", err)
			}
		}()
	}
	rig.Eventually(t, 30*time.Second, func() error {
		if i := slices.IndexFunc(m.Bots, func(b *bot.Bot) bool { return b.Counts().Frames == 0 }); i >= 0 {
			return fmt.Errorf("bot%d is not playing:\n%s", i, m.server.Output())
		}
		return nil
	})
	return m
}

// Equalize starts the agent beside the server, on its user-space hold, with more flags.
func (m *Match) Equalize(flags string) *rig.Agent {
	return games.StartAgent(m.host, flags)
}

// Server returns its host and its process id.
func (m *Match) Server() (*rig.Host, int) { return m.host, m.server.Pid() }

// Kill is the death of one bot at the hands of another.
type Kill struct {
	// Killer is an index into Bots.
	Killer int
	// Weapon is MACHINEGUN, SHOTGUN or GRENADE.
	Weapon string
}

// Kills are those that the server has logged so far.
func (m *Match) Kills() []Kill { return kills(m.server.Output()) }

var killLine = regexp.MustCompile(`bot(\d+) killed bot(\d+) by MOD_(MACHINEGUN|SHOTGUN|GRENADE)`)

func kills(log string) (all []Kill) {
	for _, found := range killLine.FindAllStringSubmatch(log, -1) {
		if found[1] != found[2] {
			killer, _ := strconv.Atoi(found[1]) // digits
			all = append(all, Kill{killer, found[3]})
		}
	}
	return all
}
