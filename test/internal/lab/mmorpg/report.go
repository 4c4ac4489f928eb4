package mmorpg

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"evenping/test/internal/lab/chart"
	"evenping/test/internal/lab/stats"
)

// repeats are the outcomes of one condition.
type repeats struct {
	condition
	outcomes []outcome
}

func (r repeats) values(of func(outcome) figure) []float64 {
	values := make([]float64, len(r.outcomes))
	for i, o := range r.outcomes {
		values[i] = float64(of(o))
	}
	return values
}

// groupByCondition collects the outcomes of the given trials. The file may hold other plans' trials too.
func groupByCondition(study string, trials []trial, stored map[key]outcome) (all []repeats) {
	for _, c := range conditions(study) {
		r := repeats{condition: c}
		for _, tr := range trials {
			if tr.Condition.Study == study && tr.Condition.Name == c.Name {
				r.outcomes = append(r.outcomes, stored[tr.key()])
			}
		}
		all = append(all, r)
	}
	return all
}

func (p Plan) report(out io.Writer, trials []trial, stored map[key]outcome) error {
	fmt.Fprintf(out, "Trials to a condition: %d, of %d s. ", p.Repeats, p.Seconds)
	fmt.Fprintln(out, "Cells are their mean ± half its confidence interval, and [the paper's figure].")
	for _, study := range p.studies() {
		results := groupByCondition(study, trials, stored)
		fmt.Fprintf(out, "\n%s\n\n%s", study, markdown(layouts[study], results))
		panels, err := plots(study, results)
		if err == nil {
			err = chart.Save(filepath.Join(p.Dir, study+".svg"), 2, panels...)
		}
		if err != nil {
			return fmt.Errorf("plotting %s: %w", study, err)
		}
	}
	return nil
}

func markdown(l layout, results []repeats) string {
	var text strings.Builder
	line := func(first string, cell func(measure) string) {
		text.WriteString("| " + first)
		for _, m := range l.columns {
			text.WriteString(" | " + cell(m))
		}
		text.WriteString(" |\n")
	}
	line(l.condition, func(m measure) string { return m.heading })
	line("---", func(measure) string { return "---" })
	for _, r := range results {
		line(r.Name, func(m measure) string { return m.cell(r) })
	}
	return text.String()
}

// cell is the mean, half its 95% confidence interval, and the paper's figure if there is one.
func (m measure) cell(r repeats) string {
	estimate := stats.Of(r.values(m.of))
	text := fmt.Sprintf("%.*f", m.decimals, estimate.Mean)
	margin := fmt.Sprintf("%.*f", m.decimals, estimate.Margin(0.95))
	roundsToZero := strings.Trim(margin, "0.") == ""
	if estimate.N > 1 && !roundsToZero {
		text += " ±" + margin
	}
	if published, ok := m.paper[r.Name]; ok {
		text += fmt.Sprintf(" [%.*f]", m.decimals, published)
	}
	return text
}
