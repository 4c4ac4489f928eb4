package fairness

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/jszwec/csvutil"

	"evenping/test/internal/lab/stats"
)

const confidence = 0.95

// outcome is a condition's games.
type outcome struct {
	condition

	results []result
}

func (d Design) outcomes(scores []score) (all []outcome) {
	have := validResults(scores)
	for _, c := range d.conditions {
		o := outcome{condition: c}
		for number := range d.Games {
			o.results = append(o.results, have[d.game(c, number)])
		}
		all = append(all, o)
	}
	return all
}

// measure gives one figure for a game, which is the unit of every test.
type measure func(result) float64

func (o outcome) estimate(m measure) stats.Estimate {
	var values []float64
	for _, r := range o.results {
		values = append(values, m(r))
	}
	return stats.Of(values)
}

// mean averages over the lagged bots, or over the others. It is 0 if there are none.
func mean(lagged bool, value func(score) float64) measure {
	return func(r result) float64 {
		var sum, bots float64
		for _, s := range r {
			if s.IsLagged == lagged {
				sum += value(s)
				bots++
			}
		}
		return sum / max(bots, 1)
	}
}

// share is the percentage of a game's kills that part counts, or ifNone in a game without kills.
func share(ifNone float64, part func(score) int) measure {
	return func(r result) float64 {
		var some, all int
		for _, s := range r {
			some += part(s)
			all += s.kills()
		}
		if all == 0 {
			return ifNone
		}
		return 100 * float64(some) / float64(all)
	}
}

func perMinute(s score) float64 { return 60 * float64(s.kills()) / float64(s.Seconds) }

func advantage(r result) float64 { return nearRate(r) - laggedRate(r) }

var (
	nearRate   = mean(false, perMinute)
	laggedRate = mean(true, perMinute)

	laggedShare = share(50, func(s score) int {
		if s.IsLagged {
			return s.kills()
		}
		return 0
	})
	machinegunShare = share(100.0/3, func(s score) int { return s.Machinegun })
	shotgunShare    = share(100.0/3, func(s score) int { return s.Shotgun })
	grenadeShare    = share(100.0/3, func(s score) int { return s.Grenade })
)

// figure is a number that is written with four digits.
type figure float64

func (f figure) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.4g", float64(f)), nil }

// summary is a condition's line in summary.csv. Rates are kills a minute for one bot, shares are
// percentages, and a margin is half a 95% confidence interval.
type summary struct {
	condition

	Games           int    `csv:"games"`
	LaggedRoundTrip figure `csv:"lagged_ms"`
	LaggedRate      figure `csv:"lagged_rate"`
	LaggedMargin    figure `csv:"lagged_rate_margin"`
	Machinegun      figure `csv:"machinegun_share"`
	Shotgun         figure `csv:"shotgun_share"`
	Grenade         figure `csv:"grenade_share"`

	*comparison
}

// comparison sets the near bots against the lagged ones. It is nil where all bots are lagged.
type comparison struct {
	NearRoundTrip   figure `csv:"near_ms"`
	NearRate        figure `csv:"near_rate"`
	Advantage       figure `csv:"advantage"`
	AdvantageMargin figure `csv:"advantage_margin"`
	Unfair          figure `csv:"p_unfair"`
	Share           figure `csv:"lagged_share"`
	ShareMargin     figure `csv:"lagged_share_margin"`
	Equivalent      figure `csv:"p_equivalent"`
	Verdict         string `csv:"verdict"`
}

func (o outcome) summary() summary {
	of := func(m measure) figure { return figure(o.estimate(m).Mean) }
	margin := func(m measure) figure { return figure(o.estimate(m).Margin(confidence)) }
	roundTrip := func(s score) float64 { return s.RoundTrip }
	s := summary{
		condition:       o.condition,
		Games:           len(o.results),
		LaggedRoundTrip: of(mean(true, roundTrip)),
		LaggedRate:      of(laggedRate),
		LaggedMargin:    margin(laggedRate),
		Machinegun:      of(machinegunShare),
		Shotgun:         of(shotgunShare),
		Grenade:         of(grenadeShare),
	}
	if o.Lagged < botsPerGame {
		unfair := o.estimate(advantage).Above(0)
		equivalent := o.estimate(laggedShare).Within(50-equivalenceMargin, 50+equivalenceMargin)
		s.comparison = &comparison{
			NearRoundTrip:   of(mean(false, roundTrip)),
			NearRate:        of(nearRate),
			Advantage:       of(advantage),
			AdvantageMargin: margin(advantage),
			Unfair:          figure(unfair),
			Share:           of(laggedShare),
			ShareMargin:     margin(laggedShare),
			Equivalent:      figure(equivalent),
			Verdict:         verdict(unfair < unfairLevel, equivalent < equivalenceLevel),
		}
	}
	return s
}

func verdict(unfair, equivalent bool) string {
	switch {
	case unfair && equivalent:
		return "slightly unfair"
	case unfair:
		return "unfair"
	case equivalent:
		return "fair"
	}
	return "undecided"
}

func report(outcomes []outcome, dir string, out io.Writer) error {
	var summaries []summary
	for _, o := range outcomes {
		summaries = append(summaries, o.summary())
	}
	data, err := csvutil.Marshal(summaries)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "summary.csv"), data, 0o644),
		draw(outcomes, dir),
		printSummaries(summaries, out),
	)
}

func printSummaries(summaries []summary, out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "CONDITION\tGAMES\tNEAR : LAGGED, MS\tKILLS A MINUTE\t"+
		"ADVANTAGE\tP UNFAIR\tLAGGED SHARE\tP EQUIVALENT\tVERDICT")
	for _, s := range summaries {
		if s.comparison == nil {
			fmt.Fprintf(w, "%s\t%d\t%.1f\t%.1f ± %.1f\t\t\t\t\t\n",
				s.condition, s.Games, s.LaggedRoundTrip, s.LaggedRate, s.LaggedMargin)
			continue
		}
		fmt.Fprintf(w, "%s\t%d\t%.1f : %.1f\t%.1f : %.1f\t%.1f ± %.1f\t%.2g\t%.1f ± %.1f%%\t%.2g\t%s\n",
			s.condition, s.Games, s.NearRoundTrip, s.LaggedRoundTrip, s.NearRate, s.LaggedRate,
			s.Advantage, s.AdvantageMargin, s.Unfair, s.Share, s.ShareMargin, s.Equivalent, s.Verdict)
	}
	return w.Flush()
}
