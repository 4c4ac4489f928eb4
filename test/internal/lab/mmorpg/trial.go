package mmorpg

import (
	"context"
	"fmt"
	"math/rand/v2"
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

// key tells a trial's rows from all others.
type key struct {
	Study     string `csv:"study"`
	Condition string `csv:"condition"`
	Seed      uint64 `csv:"seed"`
	Seconds   int    `csv:"seconds"`
}

func (tr trial) key() key { return key{tr.Condition.Study, tr.Condition.Name, tr.Seed, tr.Seconds} }

var job = lab.NewJob("mmorpg", func(t rig.T, tr trial) []row { return tr.run(t) })

func (tr trial) run(t rig.T) []row {
	c, network := tr.Condition, newDumbbell(t)
	server := network.attach(network.servers, 0)
	if c.Agent {
		startAgent(t, server)
	}
	groups := make([][]*player, len(c.Groups))
	for i, g := range c.Groups {
		for _, conn := range connect(server, gamePort, network.attach(network.players, g.Distance), g.Players) {
			groups[i] = append(groups[i], &player{connection: conn})
		}
	}
	var near, far site // the background's hosts
	var down, up bulk
	if c.Bulk != "" || c.UDPDown+c.UDPUp > 0 {
		near, far = network.attach(network.servers, 0), network.attach(network.players, paperDistance)
	}
	if c.NoSACK {
		near.Sysctl("net/ipv4/tcp_sack", "0")
	}
	if c.Bulk != "" {
		down, up = transfers(t, near, far, c.Bulk), transfers(t, far, near, c.Bulk)
	}

	from := time.Now().Add(c.WarmUp)
	span := rig.Span{From: from, To: from.Add(time.Duration(tr.Seconds) * time.Second)}
	playing, stop := context.WithCancel(t.Context())
	defer stop()
	seeds := rand.New(rand.NewPCG(tr.Seed, 0))
	for _, players := range groups {
		for i, p := range players {
			p.play(playing, activity(c.Nearby, i, split(seeds)), seeds)
		}
	}
	down.start(seeds)
	up.start(seeds)
	var udp *udpCount
	if c.UDPDown > 0 {
		udp = startUDP(near, far, c.UDPDown, span)
	}
	if c.UDPUp > 0 {
		startUDP(far, near, c.UDPUp, span)
	}

	time.Sleep(time.Until(span.From))
	downBefore, upBefore := down.delivered(t), up.delivered(t)
	for second := range tr.Seconds {
		time.Sleep(time.Until(span.From.Add(time.Duration(second+1) * time.Second)))
		for _, players := range groups {
			for _, p := range players {
				p.sample(t)
			}
		}
	}
	shared := background{
		BulkDown: kbps(down.delivered(t)-downBefore, span) / bulkFlows,
		BulkUp:   kbps(up.delivered(t)-upBefore, span) / bulkFlows,
	}
	// All goes on, since later packets are what reveals a loss. A message that is missing after that is slow.
	time.Sleep(slow)
	rows := make([]row, len(groups))
	if udp != nil {
		shared.UDPLoss = figure(udp.lossPercent())
	}
	for i, players := range groups {
		rows[i] = summarize(t, players, span)
		rows[i].key, rows[i].Distance, rows[i].background = tr.key(), millis(c.Groups[i].Distance), shared
	}
	return rows
}

func startAgent(t rig.T, server site) {
	agent := server.StartAgent(rig.Launch{
		Config: fmt.Sprintf("interface = \"eth0\"\nbackend = \"fq\"\n[[server]]\nname = \"realm\"\ngame = \"tcp\"\ngame_port = %d\n", gamePort),
	})
	t.Cleanup(agent.Stop)
}

// activity is that of a group's player number i. The paper only plots its mix,
// so this one is assumed: of 20 players, 4 trade, 3 fight and 13 quest.
func activity(nearby, i int, source rand.Source) workload.Model {
	switch {
	case nearby == 0 || i%20 >= 7:
		return workload.Questing()
	case i%20 < 4:
		return workload.Trading(nearby)
	}
	return workload.PvP(source)
}

func split(seeds *rand.Rand) rand.Source { return rand.NewPCG(seeds.Uint64(), seeds.Uint64()) }
