package compat

import (
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// settled checks the keys whose effect shows in status, on a box with usualTeams.
func settled(s status) []error {
	duel := s.server("duel")
	ctf := s.server("ctf")
	return []error{
		equal("servers", len(s.Servers), 10),
		equal("game, by another name", duel.Game, "quake3"),
		equal("rcon and password_file", duel.State, "ok"),
		equal("the game's max_ping", duel.player(2).Reason, "above_max_ping"),
		equal("exempt", duel.player(3).Reason, "exempt"),
		near("policy highest", duel.Target, 70),
		equal("max_added", duel.player(0).Added, 40),
		equal("policy fixed, and target", s.server("league").Target, 80),
		near("policy fraction, and fraction", s.server("public").Target, 50),
		equal("teams: red", ctf.player(0).Team, "red"),
		equal("teams: blue", ctf.player(1).Team, "blue"),
		equal("policy teams", ctf.Policy, "teams"),
		near("the red player's delay", ctf.player(0).Added, 40),
		equal("policy capped, and a server's max_ping", s.server("container").Target, 50),
		equal("policy top3", s.server("wire").Policy, "top3"),
		equal("ping_source", s.server("wire").player(0).Source, "wire"),
		equal("a TCP game and its default name", s.server("tcp:8085").State, "ok"),
		equal("the rcon address as a default name", s.server("127.0.0.1:27015").State, "refused"),
		equal("rcon over TCP", s.server("fortress").State, "refused"),
	}
}

func TestEveryKeyOfAReleasedConfigTakesEffect(t *testing.T) {
	parallel(t)
	b := newBox(t, usualTeams)
	// The log rotates at a quarter of max_size. This is over that, and far below a quarter of the default.
	oldLog := released(t, "match.jsonl")
	writeFile(t, b.path("match.jsonl"), strings.Repeat(oldLog, 300_000/len(oldLog)+1))
	otherAddress := rig.UDPFlow(b.host.ListenUDP("198.51.100.1:27970"), b.players, "198.51.100.10:50000")
	rig.Play(t, 40, 200, otherAddress)

	start := time.Now()
	agent := b.startAgent()
	awaitStatus(t, agent, settled)

	// game_port and game_addr select the packets that are held.
	b.games["container"].flows[0].AwaitHold(30*ms, 4*ms, settleLimit)
	otherAddress.AwaitHold(0, 4*ms, time.Second)

	rig.Eventually(t, settleLimit, func() error {
		isAnnouncement := func(command string) bool { return strings.Contains(command, `tell 0 "evenping: `) }
		if !slices.ContainsFunc(b.games["duel"].rcon.Record().Commands, isAnnouncement) {
			return errors.New("announce: the nearest player has not been told")
		}
		return nil
	})

	// An announcement waits for 5 s of steady delay. By then the default ramps and interval are far over these bounds.
	s := readStatus(t, agent)
	seconds := time.Since(start).Seconds() + 1
	wantBetween(t, "ramp and ramp_rate", s.server("league").player(0).Added, 1, seconds)
	wantBetween(t, "ramp and ramp_half_life", s.server("public").player(0).Added, 1, 44*(1-math.Exp2(-seconds/15)))
	wantBetween(t, "interval", float64(s.server("quiet").Polls), 0, 1+seconds/15)

	wantHostKeys(t, b, s)
}

func wantHostKeys(t *testing.T, b *box, s status) {
	t.Helper()
	socket, err := os.Stat(b.path("control.sock"))
	rig.Must(t, err)
	_, rotationErr := os.Stat(b.path("match.jsonl.1"))
	rig.Must(t, errors.Join(
		equal("devices", len(s.Devices), 1),
		equal("interface", s.Devices[0].Name, "eth0"),
		equal("backend", s.Devices[0].Backend, "userspace"),
		equal("a complaint about fq, as under auto", strings.Contains(s.Devices[0].Why, "fq"), false),
		equal("socket_group", socket.Sys().(*syscall.Stat_t).Gid, 4242),
		equal("metrics", strings.Contains(b.metrics(), "evenping_build_info"), true),
		equal("path and addresses", strings.Contains(readFile(t, b.path("match.jsonl")), `"198.51.100.10"`), true),
		equal("max_size", rotationErr, nil),
	))
}

func wantBetween(t *testing.T, what string, got, least, most float64) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: got %.1f, want %.1f to %.1f", what, got, least, most)
	}
}
