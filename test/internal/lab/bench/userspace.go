package bench

import (
	"cmp"
	"time"

	"evenping/test/internal/rig"
)

const (
	userspaceHertz = 128
	// The most that the agent takes.
	mostLags = 4096
)

// measureUserspace doubles the players until the hold no longer keeps up.
func measureUserspace(t rig.T, plan Plan) (figures []figure) {
	for _, players := range sizesOr(plan.Players, 64, 128, 256, 512, 1024, 2048) {
		if players > mostLags {
			break
		}
		var keptUp bool
		apart(t, func(t rig.T) {
			var more []figure
			more, keptUp = holdInUserspace(t, players, cmp.Or(plan.Duration, 10*time.Second))
			figures = append(figures, more...)
		})
		if !keptUp && len(plan.Players) == 0 {
			break
		}
	}
	return figures
}

func holdInUserspace(t rig.T, players int, duration time.Duration) (figures []figure, keptUp bool) {
	box, far := newBox(t)
	enter(t, box)
	// An answer would be delivered on the agent's thread, and counted as its work.
	l, rate := newLink(t, far, players, false), players*userspaceHertz
	agent := box.StartAgent(rig.Launch{Config: "interface = \"eth0\"\nbackend = \"userspace\"\n"})
	t.Cleanup(agent.Stop)
	for p := range player(players) {
		agent.Lag(p.addr().String(), p.delay())
	}
	l.send(l.prepare(2*rate), rate)

	var all outcome
	s := l.prepare(min(mostPackets, int(duration.Seconds()*float64(rate))))
	before := cpuTime(t, agent.Pid())
	l.send(s, rate)
	used := cpuTime(t, agent.Pid()) - before
	time.Sleep(time.Second) // late is not lost
	all.add(l, s, player.delay)

	of := subject{"user-space hold", players}
	lost, miss := of.figure("lost", float64(all.lost), "packets"), of.figure(holdError, all.miss(t, 0.99), "ms")
	cpu := of.figure("CPU", 100*used.Seconds()*s.rate()/float64(len(s)), "% of a core")
	if players == 64 {
		lost, miss, cpu = lost.atMost(0), miss.under(1), cpu.under(15)
	}
	sent := of.figure("check: rate sent", s.rate(), "packets/s").atLeast(0.99 * decimal(rate))
	return voidUnless([]figure{sent}, []figure{lost, of.figure("hold error, median", all.miss(t, 0.5), "ms"), miss, cpu, sent}),
		all.lost == 0 && all.miss(t, 0.5) < 1 && sent.Verdict == "met"
}
