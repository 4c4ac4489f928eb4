package games

import (
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// Two polls to list the players, the time to measure them, and the ramp.
const settlingTime = 10 * second

func threePlayers(near, middle, far []string) []player {
	return []player{{10 * ms, 10, near}, {40 * ms, 11, middle}, {60 * ms, 12, far}}
}

func TestTheGamesPingEqualizesAFastServerInUserSpace(t *testing.T) { rconOnAFastServer(t, gameBox(t)) }
func TestTheGamesPingEqualizesAFastServerOnFQ(t *testing.T)        { rconOnAFastServer(t, router(t)) }

func rconOnAFastServer(t *testing.T, bed testbed) {
	players := []player{{10 * ms, 10, Tuned}, {45 * ms, 11, Tuned}, {80 * ms, 12, Tuned}}
	m := bed.startMatch(t, []string{"sv_fps 125"}, players...)
	stop := bed.equalize("--ping-source rcon")
	m.settle(14 * second)
	m.wantLevel("on rcon", 12*ms, 80*ms)
	stop()
	if m.roundTrips("after the stop", second)[0] > 14*ms {
		t.Error("the delay is still there")
	}
}

func TestTunedClientsEndLevelInUserSpace(t *testing.T) { tunedClientsEndLevel(t, gameBox(t)) }
func TestTunedClientsEndLevelOnFQ(t *testing.T)        { tunedClientsEndLevel(t, router(t)) }

func tunedClientsEndLevel(t *testing.T, bed testbed) {
	m := bed.startMatch(t, nil, threePlayers(Tuned, Tuned, Tuned)...)
	m.forgiveBusyClients()
	m.roundTrips("without evenping", second)
	bed.equalize("")
	m.settle(settlingTime)
	m.wantLevel("on the wire", 3*ms, 60*ms)
	m.wantSpread(2 * ms)
}

// At sv_fps 20 the two nearer players both show a ping of 48, and the slowest 98.
func TestARoundedPingLevelsPlayersAndPutsNobodyAboveTheSlowest(t *testing.T) {
	const slowest = 70 * ms
	for name, middle := range map[string][]string{"tuned": Tuned, "one stock": Stock} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // each mostly waits, and its limits are wide
			bed := gameBox(t)
			m := bed.startMatch(t, nil, player{10 * ms, 10, Tuned}, player{40 * ms, 11, middle}, player{slowest, 12, Tuned})
			bed.equalize("--ping-source rcon")
			m.settle(time.Minute)
			for range 2 {
				rtts := m.roundTrips("on rcon", 3*second)
				if spread(rtts) > 15*ms || slices.Max(rtts) > slowest+5*ms {
					t.Error("want them within 15 ms, and nobody more than 5 ms above the slowest line")
				}
			}
		})
	}
}

func TestStockAndTunedClientsMixInUserSpace(t *testing.T) { stockAndTunedClientsMix(t, gameBox(t)) }
func TestStockAndTunedClientsMixOnFQ(t *testing.T)        { stockAndTunedClientsMix(t, router(t)) }

// This match also speaks the newer protocol, with its other header.
func stockAndTunedClientsMix(t *testing.T, bed testbed) {
	stock := slices.Concat(Stock, Checksums)
	tuned := slices.Concat(Tuned, Checksums)
	m := bed.startMatch(t, Checksums, threePlayers(stock, tuned, stock)...)
	bed.equalize("--ping-source wire")
	m.settle(settlingTime)
	m.wantLevel("on the wire", 5*ms, 60*ms)
	m.wantSpread(3 * ms)
}

func TestSnaps5OneAddressAndLossInUserSpace(t *testing.T) { snaps5OneAddressAndLoss(t, gameBox(t)) }
func TestSnaps5OneAddressAndLossOnFQ(t *testing.T)        { snaps5OneAddressAndLoss(t, router(t)) }

func snaps5OneAddressAndLoss(t *testing.T, bed testbed) {
	players := threePlayers(Tuned, Tuned, Snaps5)
	players[1].host = players[0].host
	m := bed.startMatch(t, nil, players...)
	for _, line := range m.lines {
		line.Lose(50)
	}
	bed.equalize("")
	m.settle(settlingTime + 4*second)
	m.wantLevel("on the wire", 3*ms, 60*ms)
}

func TestATeamMatchThroughItsEvents(t *testing.T) {
	bed := gameBox(t)
	players := append(threePlayers(Tuned, Tuned, Tuned), player{120 * ms, 13, Stock})
	m := bed.startMatch(t, []string{"g_gametype 3"}, players...)
	for i, team := range []string{"red", "blue", "blue", "spectator"} {
		m.clients[i].Type("team " + team)
	}
	agent := StartAgent(bed.server, "--announce")
	want := func(when string, d time.Duration, wanted ...time.Duration) {
		t.Helper()
		for i, rtt := range m.roundTrips(when, d)[:len(wanted)] {
			if (rtt - wanted[i]*ms).Abs() > 4*ms {
				t.Fatalf("want %d ms for player %d:\n%s", wanted[i], i, agent.Command("status"))
			}
		}
	}
	m.settle(settlingTime)
	want("with a slow spectator", 2*second, 60, 60, 60, 120)
	status := agent.Command("status")
	t.Log("\n" + status)
	for _, text := range []string{"p0 (red)", "p1 (blue)", "198.51.100.10:40000", "wire", "spectator"} {
		if !strings.Contains(status, text) {
			t.Errorf("status lacks %q", text)
		}
	}
	AwaitOutput(t, m.clients[0].Process, "ms added to your ping, to even the match", 1)

	m.server.Type("devmap oa_dm2")
	AwaitOutput(t, m.server.Process, "Server: oa_dm2", 1)
	time.Sleep(4 * second)
	want("after a map change", 3*second, 60, 60)

	m.clients[2].Type("reconnect")
	want("while the slowest reconnects", 3*second, 60, 60)
	want("while the slowest is back as a spectator", 3*second, 60, 60)
	m.clients[2].Type("team blue")

	m.lines[2].Lengthen(30 * ms)
	time.Sleep(9500 * ms)
	want("10 s after the slowest slowed", second, 90, 90, 90)

	m.clients[3].Type("team red")
	time.Sleep(7500 * ms)
	want("8 s after the spectator joined", second, 120, 120, 120, 120)
}

func TestEngineOpenArena(t *testing.T) {
	rig.NeedSlow(t, Programs...)
	var server Engine
	// awaitBegins waits until players have entered the game so many more times during f.
	awaitBegins := func(more int, f func()) {
		before := strings.Count(server.Output(), "ClientBegin")
		f()
		AwaitOutput(t, server.Process, "ClientBegin", before+more)
	}
	levelsThroughAMapChangeAndAReconnect(t, realGame{
		name: "openarena",
		port: 27960,
		start: func(t *testing.T, host *rig.Host) func() {
			server = StartServer(t, host)
			return func() { awaitBegins(3, func() { server.Type("devmap oa_dm2") }) }
		},
		join: func(t *testing.T, host *rig.Host, name, addr string) func() {
			var client Engine
			awaitBegins(1, func() { client = StartClient(t, host, name, addr, Tuned...) })
			return func() { awaitBegins(1, func() { client.Type("reconnect") }) }
		},
	})
}
