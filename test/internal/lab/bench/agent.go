package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"evenping/internal/standin"
	"evenping/test/internal/rig"
)

const (
	distance = 40 * time.Millisecond
	// By then every server has been polled, and the balancer's windows are full.
	agentWarmUp = 15 * time.Second
)

// fleet is so many servers, whose players each have so many round trips timed a second.
type fleet struct {
	servers int
	hertz   float64
}

type agentCost struct{ cpu, memory float64 }

func measureAgent(t rig.T, plan Plan) (figures []figure) {
	// One core cannot make up Quake 3's 20 Hz for 160,000 players. At 1 Hz or less, no round trip is timed.
	fleets := []fleet{{1, 20}, {500, 20}, {500, 1.25}, {2000, 1.25}, {5000, 1.25}}
	if len(plan.Servers) > 0 || plan.Hertz != 0 {
		fleets = nil
		for _, servers := range sizesOr(plan.Servers, 1, 500) {
			fleets = append(fleets, fleet{servers, cmp.Or(plan.Hertz, 20)})
		}
	}
	costs := map[fleet]agentCost{}
	for _, f := range fleets {
		apart(t, func(t rig.T) {
			cost, more := f.measure(t, cmp.Or(plan.Duration, 30*time.Second))
			cpu, memory := f.subject().figure("CPU", cost.cpu, "% of a core"), f.subject().figure("peak memory", cost.memory, "MB")
			switch f.servers {
			case 1:
				cpu, memory = cpu.under(0.2), memory.under(25)
			case 500:
				cpu, memory = cpu.under(5), memory.under(64)
			}
			judged := []figure{cpu, memory}
			if base, ok := costs[fleet{500, f.hertz}]; ok && f.servers > 500 {
				linear := decimal(f.servers) / 500
				judged = append(judged,
					f.subject().figure("CPU, against 500 servers", cost.cpu/base.cpu, "times").atMost(linear),
					f.subject().figure("memory, against 500 servers", cost.memory/base.memory, "times").atMost(linear))
			}
			costs[f], figures = cost, slices.Concat(figures, voidUnless(more, judged), more)
		})
	}
	return figures
}

func (f fleet) players() int { return f.servers * serverSize }

func (f fleet) subject() subject {
	return subject{fmt.Sprintf("%d x %d at %g Hz", f.servers, serverSize, f.hertz), f.players()}
}

func (f fleet) measure(t rig.T, duration time.Duration) (cost agentCost, more []figure) {
	box, _ := newBox(t)
	enter(t, box)
	servers, config := f.serve(box)
	agent := box.StartAgent(rig.Launch{Config: config})
	t.Cleanup(agent.Stop)
	polls := func() (total int) {
		for _, server := range servers {
			total += server.Record().Polls
		}
		return total
	}
	game := newChatter(t, f)
	game.play(agentWarmUp)

	t.Logf("%s: measuring process %d for %s", f.subject().name, agent.Pid(), duration)
	polled, answered := polls(), game.up.packets
	cost.cpu = coreShare(t, agent.Pid(), func() { game.play(duration) })
	polled, answered, cost.memory = polls()-polled, game.up.packets-answered, peakMegabytes(t, agent.Pid())

	status, timed, answering, held := askStatus(t, box, agent), 0, 0, 0
	for _, device := range status.Devices {
		held += device.Held
	}
	for _, server := range status.Servers {
		if server.State == "ok" {
			answering++
		}
		for _, p := range server.Players {
			if p.Source == "wire" && p.Packets > 0 {
				timed++
			}
		}
	}
	of, seconds := f.subject(), duration.Seconds()
	return cost, []figure{
		of.figure("maps in the kernel", mapMegabytes(t, agent.Pid()), "MB"),
		of.figure("check: polls of a server", float64(polled)/float64(f.servers)/seconds, "Hz").atLeast(0.45),
		of.figure("check: servers that answer", 100*float64(answering)/float64(f.servers), "%").atLeast(100),
		of.figure("check: round trips of a player", float64(answered)/float64(f.players())/seconds, "Hz").atLeast(0.95 * decimal(f.hertz)),
		of.figure("check: players timed on the wire", 100*float64(timed)/float64(f.players()), "%").atLeast(100),
		of.figure("check: packets held", 100*float64(held)/float64(game.down.packets), "%").under(0.1),
	}
}

// askStatus returns an empty one if the agent is too busy to answer, which fails the checks and keeps the figures.
func askStatus(t rig.T, box *rig.Host, agent *rig.Agent) (status rig.Status) {
	asking := box.Spawn("status", rig.Launch{Socket: agent.Socket, Args: []string{"--json"}})
	if asking.Wait() != 0 {
		t.Logf("no status: %.200s", asking.Output())
		return status
	}
	rig.Must(t, json.Unmarshal([]byte(asking.Output()), &status))
	return status
}

// serve starts the stand-ins, and returns the agent's configuration for them.
func (f fleet) serve(box *rig.Host) (servers []*standin.Server, config string) {
	var text strings.Builder
	// The target is below everyone, so that the user-space hold has no work: on fq the agent sees no packet.
	text.WriteString("interface = \"eth0\"\n[game.quake3]\npolicy = \"fixed\"\ntarget = \"1ms\"\n")
	for first := player(0); int(first) < f.players(); first += serverSize {
		server, players := standin.New(standin.Named("ioquake3"), rig.Password), standin.Players(serverSize)
		for i := range players {
			players[i].Addr, players[i].Ping = (first + player(i)).addr(), distance
		}
		server.SetPlayers(players...)
		addr := fmt.Sprint("127.0.0.1:", first.server().Port())
		go server.ServeUDP(box.ListenUDP(addr))
		servers = append(servers, server)
		fmt.Fprintf(&text, "[[server]]\ngame = \"quake3\"\nrcon = %q\ninterval = \"2s\"\n", addr)
	}
	return servers, text.String()
}

// chatter puts a crowd's packets through the agent's programs by test run, which fills
// the maps as real traffic does, at many times the rate that sockets could.
type chatter struct {
	egress, ingress *driver
	down, up        *traffic
	rate            float64
	start           time.Time
	unanswered      []batch
}

type batch struct {
	answer time.Time
	size   int
}

func newChatter(t rig.T, f fleet) *chatter {
	egress, ingress := attached(t)
	return &chatter{
		egress: newDriver(t, egress), ingress: newDriver(t, ingress),
		down: newTraffic(f.players()), up: newTraffic(f.players()), rate: f.hertz * float64(f.players()), start: time.Now(),
	}
}

func (c *chatter) play(duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); {
		due := int(time.Since(c.start).Seconds()*c.rate) - c.down.packets
		if size := min(due, batchSize); size > 0 {
			c.down.toPlayers(size, c.egress)
			c.egress.run()
			c.unanswered = append(c.unanswered, batch{time.Now().Add(distance), size})
		}
		for ; len(c.unanswered) > 0 && time.Now().After(c.unanswered[0].answer); c.unanswered = c.unanswered[1:] {
			c.up.fromPlayers(c.unanswered[0].size, c.ingress)
			c.ingress.run()
		}
		if due < batchSize {
			nap(500 * time.Microsecond)
		}
	}
}
