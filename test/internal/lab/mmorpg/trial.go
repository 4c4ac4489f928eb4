package mmorpg

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"evenping/test/internal/lab"
	"evenping/test/internal/rig"
	"evenping/test/internal/workload"
)

// trial is one run of a condition. The seed decides every message, so conditions with one seed are paired.
type trial struct {
	Condition condition
	Seed      uint64
	Seconds   int
}

// key identifies a trial's rows.
type key struct {
	Study     string `csv:"study"`
	Condition string `csv:"condition"`
	Seed      uint64 `csv:"seed"`
	Seconds   int    `csv:"seconds"`
}

func (tr trial) key() key { return key{tr.Condition.Study, tr.Condition.Name, tr.Seed, tr.Seconds} }

var job = lab.NewJob("mmorpg", func(t rig.T, tr trial) []row { return tr.run(t) })

// run builds the network, plays on it, and returns a row for each group of players.
func (tr trial) run(t rig.T) []row {
	c := tr.Condition
	network := newDumbbell(t)
	server := network.attach(network.servers, 0)
	if c.Agent {
		startAgent(t, server)
	}
	groups := connectPlayers(network, server, c.Groups)
	other := newOtherTraffic(network, c)

	from := time.Now().Add(c.WarmUp)
	span := rig.Span{From: from, To: from.Add(time.Duration(tr.Seconds) * time.Second)}
	playing, stop := context.WithCancel(t.Context())
	defer stop()
	seeds := rand.New(rand.NewPCG(tr.Seed, 0))
	for _, players := range groups {
		for i, p := range players {
			p.play(playing, activity(c.Nearby, i, newSource(seeds)), seeds)
		}
	}
	other.start(c, seeds, span)

	time.Sleep(time.Until(span.From))
	downBefore := other.down.delivered(t)
	upBefore := other.up.delivered(t)
	tr.sampleEachSecond(t, slices.Concat(groups...), span.From)
	shared := background{
		BulkDown: kbps(other.down.delivered(t)-downBefore, span) / bulkFlows,
		BulkUp:   kbps(other.up.delivered(t)-upBefore, span) / bulkFlows,
	}

	// The traffic continues, since TCP notices a loss by later packets. A message that is still missing then is slow.
	time.Sleep(slowDelay)
	if other.udpDown != nil {
		shared.UDPLoss = figure(other.udpDown.lossPercent())
	}
	rows := make([]row, len(groups))
	for i, players := range groups {
		rows[i] = summarize(t, players, span)
		rows[i].key = tr.key()
		rows[i].Distance = millis(c.Groups[i].Distance)
		rows[i].background = shared
	}
	return rows
}

// connectPlayers gives each group a site at its distance.
func connectPlayers(network *dumbbell, server site, groups []group) [][]*player {
	players := make([][]*player, len(groups))
	for i, g := range groups {
		clients := network.attach(network.players, g.Distance)
		for _, conn := range connect(server, gamePort, clients, g.Players) {
			players[i] = append(players[i], &player{connection: conn})
		}
	}
	return players
}

func (tr trial) sampleEachSecond(t rig.T, players []*player, from time.Time) {
	for second := 1; second <= tr.Seconds; second++ {
		time.Sleep(time.Until(from.Add(time.Duration(second) * time.Second)))
		for _, p := range players {
			p.sample(t)
		}
	}
}

const agentConfig = `interface = "eth0"
backend = "fq"

[[server]]
name = "realm"
game = "tcp"
game_port = %d
`

func startAgent(t rig.T, server site) {
	agent := server.StartAgent(rig.Launch{Config: fmt.Sprintf(agentConfig, gamePort)})
	t.Cleanup(agent.Stop)
}

// activity is that of a group's player number i. The paper only plots its mix,
// so this one is assumed: of 20 players, 4 trade, 3 fight and 13 quest.
func activity(nearby, i int, source rand.Source) workload.Model {
	place := i % 20
	switch {
	case nearby == 0 || place >= 7:
		return workload.Questing()
	case place < 4:
		return workload.Trading(nearby)
	}
	return workload.PvP(source)
}

// newSource gives a goroutine its own random numbers, so that they do not depend on the order in which goroutines run.
func newSource(seeds *rand.Rand) rand.Source { return rand.NewPCG(seeds.Uint64(), seeds.Uint64()) }
