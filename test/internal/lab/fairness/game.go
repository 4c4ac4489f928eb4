package fairness

import (
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"evenping/test/games"
	"evenping/test/internal/bot"
	"evenping/test/internal/bot/match"
	"evenping/test/internal/rig"
)

// game names one of a condition's games.
type game struct {
	condition

	Number  int    `csv:"game"`
	Seed    uint64 `csv:"seed"`
	Seconds int    `csv:"seconds"`
}

// score is how one bot did in one attempt at a game.
type score struct {
	game

	Attempt   int     `csv:"attempt"`
	Bot       int     `csv:"bot"`
	IsLagged  bool    `csv:"lagged"`
	RoundTrip float64 `csv:"round_trip_ms"`

	Machinegun int `csv:"machinegun"`
	Shotgun    int `csv:"shotgun"`
	Grenade    int `csv:"grenade"`

	Ticks        int `csv:"ticks"`
	LateTicks    int `csv:"late_ticks"`
	Frames       int `csv:"frames"`
	MissedFrames int `csv:"missed_frames"`
}

func (s score) kills() int { return s.Machinegun + s.Shotgun + s.Grenade }

// result has a score for each bot.
type result []score

func (r result) starved() bool {
	return slices.ContainsFunc(r, func(s score) bool {
		tooManyLate := float64(s.LateTicks) > starvedShare*float64(s.Ticks)
		tooManyMissed := float64(s.MissedFrames) > starvedShare*float64(s.Frames)
		return tooManyLate || tooManyMissed
	})
}

func (g game) lagged(bot int) bool {
	pair := laggedPairs[g.Number%len(laggedPairs)]
	return g.Lagged == botsPerGame || slices.Contains(pair[:], bot)
}

// random returns the game's own random numbers, which do not depend on the order in which games are played.
func (g game) random() *rand.Rand {
	name := fnv.New64()
	fmt.Fprint(name, g.condition, g.Number)
	return rand.New(rand.NewPCG(g.Seed, name.Sum64()))
}

// play warms the game up, and then counts kills for its length.
func (g game) play(t rig.T, kernelDir string, attempt int) result {
	var router *games.Router
	if g.Evenping == agentOnFQ {
		router = games.StartRouter(t, kernelDir)
	}
	m := g.start(t, router)
	switch g.Evenping {
	case agentOff:
		time.Sleep(plainWarmUp)
	case agentOnFQ:
		router.Run("--game quake3 --rcon " + games.RoutedServer)
		time.Sleep(balancedWarmUp)
	case agentAsInPaper, agentDefaults:
		agent := m.Equalize(agentFlags[g.Evenping])
		defer agent.Status() // fails if the agent has died
		time.Sleep(balancedWarmUp)
	}

	warmUpKills := len(m.Kills())
	before := counts(m)
	span := rig.Watch(time.Duration(g.Seconds) * time.Second)
	kills := m.Kills()[warmUpKills:]
	after := counts(m)

	r := make(result, botsPerGame)
	for i := range r {
		byWeapon := map[string]int{}
		for _, kill := range kills {
			if kill.Killer == i {
				byWeapon[kill.Weapon]++
			}
		}
		r[i] = score{
			game:         g,
			Attempt:      attempt,
			Bot:          i,
			IsLagged:     g.lagged(i),
			RoundTrip:    roundTrip(m.Lines[i], span),
			Machinegun:   byWeapon["MACHINEGUN"],
			Shotgun:      byWeapon["SHOTGUN"],
			Grenade:      byWeapon["GRENADE"],
			Ticks:        after[i].Ticks - before[i].Ticks,
			LateTicks:    after[i].LateTicks - before[i].LateTicks,
			Frames:       after[i].Frames - before[i].Frames,
			MissedFrames: after[i].MissedFrames - before[i].MissedFrames,
		}
	}
	return r
}

// start starts the server and the bots, with the condition's delays. The router may be nil.
func (g game) start(t rig.T, router *games.Router) *match.Match {
	random := g.random()
	meanDelay := time.Duration(g.Delay) * time.Millisecond
	distances := make([]time.Duration, botsPerGame)
	for i := range distances {
		distances[i] = time.Duration(g.Near) * time.Millisecond
		if g.lagged(i) {
			distances[i] = meanDelay
		}
	}
	compensation := "g_delagHitscan 0"
	if g.Compensated {
		compensation = "g_delagHitscan 1"
	}
	var m *match.Match
	if router == nil {
		m = match.Start(t, random.Uint64(), distances, compensation)
	} else {
		m = match.StartBehind(t, router, random.Uint64(), distances, compensation)
	}

	redrawDelays := func() {
		for i, line := range m.Lines {
			if g.lagged(i) {
				next := time.Duration(random.ExpFloat64() * float64(meanDelay)).Round(time.Millisecond)
				line.Lengthen(next - distances[i])
				distances[i] = next
			}
		}
	}
	if g.Dynamic {
		rig.Repeat(t, 1, redrawDelays)
	}
	return m
}

func counts(m *match.Match) (all []bot.Counts) {
	for _, b := range m.Bots {
		all = append(all, b.Counts())
	}
	return all
}

// roundTrip is the mean over the seconds of each one's median, in ms.
func roundTrip(line *rig.Line, span rig.Span) float64 {
	var medians []float64
	for from := span.From; from.Before(span.To); from = from.Add(time.Second) {
		if median := line.RoundTrip(rig.Span{From: from, To: from.Add(time.Second)}); median > 0 {
			medians = append(medians, median.Seconds()*1000)
		}
	}
	return math.Round(10*stat.Mean(medians, nil)) / 10
}
