// Package workload makes an MMORPG's traffic, after Suznjevic et al., "Analyzing the Effect of TCP and
// Server Population on Massively Multiplayer Games" (2014). What the paper does not give is marked "assumed".
package workload

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/stat/distuv"
)

// Header is the bytes of TCP and IP that a rate includes for each message. That the paper's rates include them
// is assumed: its 100 flows of 18 kbit/s take about 1.9 Mbit/s of the link.
const Header = 40

// Model is one direction of one player's traffic.
type Model struct {
	size distuv.Weibull // bytes
	gap  distuv.Weibull // ms
}

// Message is written after a gap since the one before it.
type Message struct {
	Gap  time.Duration
	Size int
}

// Messages returns an endless sequence. The same random source gives the same messages.
func (m Model) Messages(source rand.Source) iter.Seq[Message] {
	m.size.Src = source
	m.gap.Src = source
	return func(yield func(Message) bool) {
		for {
			gap := time.Duration(m.gap.Rand() * float64(time.Millisecond))
			size := max(1, int(math.Round(m.size.Rand())))
			if !yield(Message{Gap: gap, Size: size}) {
				return
			}
		}
	}
}

// Trading is what the server sends to a trader with so many players nearby.
func Trading(nearby int) Model {
	n := float64(nearby)
	return Model{
		size: distuv.Weibull{Lambda: 55.067 * math.Pow(n, 0.357), K: 1.02 + 0.000406*n},
		// The paper prints these with decimal commas.
		gap: distuv.Weibull{Lambda: 118.508 + 298.763*math.Exp(-0.0119498*n), K: 1.149 * math.Pow(n, 0.068)},
	}
}

// The paper has one distribution of gaps for all of PvP, and only plots it. This one is assumed.
var pvpGap = exponential(125)

func arena(nearby float64) Model {
	return Model{size: distuv.Weibull{Lambda: pvpMean(nearby) / 1.178, K: 0.76}, gap: pvpGap}
}

func battleground(nearby float64) Model {
	return Model{size: distuv.Weibull{Lambda: pvpMean(nearby) / 1.073, K: 0.87}, gap: pvpGap}
}

// The paper's formula prints a product for this sum, which would leave four players without traffic.
func pvpMean(nearby float64) float64 { return 258.33 + 38*(nearby-4) }

// The paper's tables 1 to 3. The arenas' percentages add up to 100, and so do the battlegrounds'.
var venues = []struct {
	model      Model
	popularity float64
}{
	{arena(4), 45.05},
	{arena(6), 45.16},
	{arena(10), 9.79},
	{battleground(21.32), 32.89}, // Alterac Valley
	{battleground(10.90), 24.56}, // Arathi Basin
	{battleground(10.11), 32.50}, // Warsong Gulch
	{battleground(13.14), 7.96},  // Eye of the Storm
	{battleground(15.03), 2.08},  // Strand of the Ancients
}

// PvP draws an arena or a battleground by its popularity, and is what the server sends to a player there.
func PvP(source rand.Source) Model {
	weights := make([]float64, len(venues))
	for i, v := range venues {
		weights[i] = v.popularity
	}
	drawn := int(distuv.NewCategorical(weights, source).Rand())
	return venues[drawn].model
}

// Questing is what the server sends to a player on a quest. Only its rate is published.
func Questing() Model { return atRate(18_000, 5) }

// Client is what a player sends. Its rate is published for questing, and assumed for the other activities.
func Client() Model { return atRate(2_200, 4) }

// atRate assumes the number of messages, and that their gaps and sizes are exponential.
func atRate(bitsPerSecond, messagesPerSecond float64) Model {
	meanSize := bitsPerSecond/8/messagesPerSecond - Header
	meanGap := 1000 / messagesPerSecond
	return Model{size: exponential(meanSize), gap: exponential(meanGap)}
}

func exponential(mean float64) distuv.Weibull { return distuv.Weibull{Lambda: mean, K: 1} }
