package games

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// Two polls to list the players, two rounds to time them, a sounding, and the ramp.
const settle = 10 * second

func trio(near, middle, far []string) []player {
	return []player{{10 * ms, 10, near}, {40 * ms, 11, middle}, {60 * ms, 12, far}}
}

func TestTheGamesPingEqualizesAFastServerInUserSpace(t *testing.T) { rconOnAFastServer(t, gameBox(t)) }
func TestTheGamesPingEqualizesAFastServerOnFQ(t *testing.T)        { rconOnAFastServer(t, router(t)) }

func rconOnAFastServer(t *testing.T, a arena) {
	m := a.startMatch(t, []string{"sv_fps 125"}, player{10 * ms, 10, Tuned}, player{45 * ms, 11, Tuned}, player{80 * ms, 12, Tuned})
	stop := a.equalize("--ping-source rcon")
	time.Sleep(14 * second)
	m.wantLevel("on rcon", 12*ms, 80*ms)
	if stop(); m.roundTrips("after the stop", second)[0] > 14*ms {
		t.Error("the delay is still there")
	}
}

func TestWireAgainstRconInUserSpace(t *testing.T) { wireAgainstRcon(t, gameBox(t)) }
func TestWireAgainstRconOnFQ(t *testing.T)        { wireAgainstRcon(t, router(t)) }

func wireAgainstRcon(t *testing.T, a arena) {
	m := a.startMatch(t, nil, trio(Tuned, Tuned, Tuned)...)
	m.roundTrips("without evenping", second)
	stop := a.equalize("--ping-source rcon")
	time.Sleep(7 * second)
	if rtts := m.roundTrips("on rcon", 2*second); slices.Max(rtts)-slices.Min(rtts) < 20*ms {
		t.Error("the game's ping does better than the manual says")
	}
	stop()
	a.equalize("")
	time.Sleep(settle)
	m.wantLevel("on the wire", 3*ms, 60*ms)
}

func TestStockAndTunedClientsMixInUserSpace(t *testing.T) { stockAndTunedClientsMix(t, gameBox(t)) }
func TestStockAndTunedClientsMixOnFQ(t *testing.T)        { stockAndTunedClientsMix(t, router(t)) }

// This match also speaks the newer protocol, with its other header.
func stockAndTunedClientsMix(t *testing.T, a arena) {
	stock, tuned := slices.Concat(Stock, Checksums), slices.Concat(Tuned, Checksums)
	m := a.startMatch(t, Checksums, trio(stock, tuned, stock)...)
	a.equalize("--ping-source wire")
	time.Sleep(settle)
	m.wantLevel("on the wire", 5*ms, 60*ms)
}

func TestSnaps5OneAddressAndLossInUserSpace(t *testing.T) { snaps5OneAddressAndLoss(t, gameBox(t)) }
func TestSnaps5OneAddressAndLossOnFQ(t *testing.T)        { snaps5OneAddressAndLoss(t, router(t)) }

func snaps5OneAddressAndLoss(t *testing.T, a arena) {
	players := trio(Tuned, Tuned, Snaps5)
	players[1].host = players[0].host
	m := a.startMatch(t, nil, players...)
	for _, line := range m.lines {
		line.Lose(50)
	}
	a.equalize("")
	time.Sleep(settle + 4*second)
	m.wantLevel("on the wire", 3*ms, 60*ms)
}

func TestClientsInStepAreNotHarmedInUserSpace(t *testing.T) { clientsInStepAreNotHarmed(t, gameBox(t)) }
func TestClientsInStepAreNotHarmedOnFQ(t *testing.T)        { clientsInStepAreNotHarmed(t, router(t)) }

func clientsInStepAreNotHarmed(t *testing.T, a arena) {
	m := a.startMatch(t, nil, trio(Tuned, InStep, InStep)...)
	a.equalize("")
	time.Sleep(3 * second)
	for range 4 {
		if rtts := m.roundTrips("on the wire", 3*second); slices.Max(rtts) > 63*ms {
			t.Error("somebody is above the slowest")
		}
	}
}

func TestATeamMatchThroughItsEvents(t *testing.T) {
	a := gameBox(t)
	m := a.startMatch(t, []string{"g_gametype 3"}, append(trio(Tuned, Tuned, Tuned), player{120 * ms, 13, Stock})...)
	for i, team := range []string{"red", "blue", "blue", "spectator"} {
		m.clients[i].Type("team " + team)
	}
	agent := a.startAgent("--announce")
	want := func(when string, d time.Duration, wanted ...time.Duration) {
		t.Helper()
		for i, rtt := range m.roundTrips(when, d)[:len(wanted)] {
			if (rtt - wanted[i]*ms).Abs() > 4*ms {
				t.Fatalf("want %d ms for player %d:\n%s", wanted[i], i, agent.Command("status"))
			}
		}
	}
	time.Sleep(settle)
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
