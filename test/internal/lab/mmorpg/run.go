package mmorpg

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"evenping/test/internal/lab"
	"evenping/test/internal/vm"
)

// Plan says which trials to run.
type Plan struct {
	Studies []string
	// Each condition is run with the seeds Seed, Seed+1 and so on, and measured for so many Seconds.
	Seed             uint64
	Repeats, Seconds int
	// KernelDir is as for vm.Guest. The results go to Dir.
	KernelDir, Dir string
}

// trials lists every condition once before repeating any, so that an unfinished run is useful.
func (p Plan) trials() (all []trial, err error) {
	if p.Repeats < 1 || p.Seconds < 5 {
		return nil, fmt.Errorf("it takes at least 1 repeat and 5 seconds, not %d and %d", p.Repeats, p.Seconds)
	}
	for _, study := range p.Studies {
		if !slices.Contains(Studies, study) {
			return nil, fmt.Errorf("there is no study %q: choose from %s", study, strings.Join(Studies, ", "))
		}
	}
	for repeat := range uint64(p.Repeats) {
		for _, study := range p.studies() {
			for _, c := range conditions(study) {
				all = append(all, trial{Condition: c, Seed: p.Seed + repeat, Seconds: p.Seconds})
			}
		}
	}
	return all, nil
}

// studies returns the plan's studies in their usual order, without duplicates.
func (p Plan) studies() []string {
	notChosen := func(study string) bool { return !slices.Contains(p.Studies, study) }
	return slices.DeleteFunc(slices.Clone(Studies), notChosen)
}

// Run runs the trials that Dir does not have yet. Then it draws the plots there, and prints the tables to out.
func (p Plan) Run(ctx context.Context, out, progress io.Writer) error {
	trials, err := p.trials()
	if err != nil {
		return err
	}
	table, err := lab.OpenTable[row](filepath.Join(p.Dir, "trials.csv"))
	if err != nil {
		return err
	}
	stored := byTrial(table.Rows())
	left := slices.DeleteFunc(slices.Clone(trials), func(tr trial) bool { return stored[tr.key()] != nil })
	done := len(trials) - len(left)
	start := time.Now()
	fmt.Fprintf(progress, "%d of %d trials are in %s already\n", done, len(trials), p.Dir)

	err = job.Run(ctx, guest(p.KernelDir), left, func(tr trial, rows []row) error {
		done++
		fmt.Fprintf(progress, "%d/%d after %s: %s, %s, seed %d\n",
			done, len(trials), time.Since(start).Round(time.Second), tr.Condition.Study, tr.Condition.Name, tr.Seed)
		return table.Add(rows...)
	})
	if err != nil {
		return err
	}
	return p.report(out, trials, byTrial(table.Rows()))
}

// guest has settings that spare the emulator work. A message is timed from when it is written, however late that is.
func guest(kernelDir string) vm.Guest {
	return vm.Guest{
		KernelDir:  kernelDir,
		KernelArgs: "mitigations=off init_on_alloc=0",
		Script:     "echo 1000000 >/proc/self/timerslack_ns",
	}
}

func byTrial(rows []row) map[key]outcome {
	trials := map[key]outcome{}
	for _, r := range rows {
		trials[r.key] = append(trials[r.key], r)
	}
	return trials
}
