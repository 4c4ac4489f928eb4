package bench

import (
	"cmp"
	"time"

	"evenping/loader"
	"evenping/test/internal/rig"
)

const userspaceHertz = 128

// measureUserspace doubles the players until the hold no longer keeps up.
func measureUserspace(t rig.T, plan Plan) (figures []figure) {
	for _, players := range sizesOr(plan.Players, 64, 128, 256, 512, 1024, 2048) {
		if players > loader.MaxLags {
			break
		}
		var keptUp bool
		isolated(t, func(t rig.T) {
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
	l := newLink(t, far, players, false)
	rate := players * userspaceHertz
	agent := box.StartAgent(rig.Launch{Config: "interface = \"eth0\"\nbackend = \"userspace\"\n"})
	t.Cleanup(agent.Stop)
	for p := range player(players) {
		agent.Lag(p.addr().String(), p.delay())
	}
	l.send(l.prepare(2*rate), rate)

	var all outcome
	packets := l.prepare(min(maxPackets, int(duration.Seconds()*float64(rate))))
	before := cpuTime(t, agent.Pid())
	l.send(packets, rate)
	used := cpuTime(t, agent.Pid()) - before
	time.Sleep(time.Second) // late is not lost
	all.add(l, packets, player.delay)

	of := subject{"user-space hold", players}
	lost := of.figure("lost", float64(all.lost), "packets")
	typical := of.figure("hold error, median", all.holdError(t, 0.5), "ms")
	worst := of.figure(holdErrorP99, all.holdError(t, 0.99), "ms")
	cpu := of.figure("CPU", 100*used.Seconds()*packets.rate()/float64(len(packets)), "% of a core")
	if players == 64 {
		lost = lost.atMost(0)
		worst = worst.under(1)
		cpu = cpu.under(15)
	}
	sent := of.figure("check: rate sent", packets.rate(), "packets/s").atLeast(0.99 * decimal(rate))

	keptUp = all.lost == 0 && typical.Value < 1 && sent.Verdict == "met"
	return voidIfChecksMissed([]figure{sent}, []figure{lost, typical, worst, cpu, sent}), keptUp
}
