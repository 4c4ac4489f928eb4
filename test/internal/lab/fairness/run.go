package fairness

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"evenping/test/internal/lab"
	"evenping/test/internal/rig"
)

// A server that loads takes a whole core for a moment, so games do not start together.
const stagger = time.Second

// Run plays those of the design's games that dir lacks, so many at a time. It then writes
// the summary and the plots there, and prints the summary to out.
func Run(ctx context.Context, d Design, dir string, parallel int, out, progress io.Writer) error {
	if d.Games < 2 || d.Length < time.Second || parallel < 1 {
		return fmt.Errorf("want at least 2 games of 1s, 1 at a time; got %d of %s, %d at a time",
			d.Games, d.Length, parallel)
	}
	table, err := lab.OpenTable[score](filepath.Join(dir, "games.csv"))
	if err != nil {
		return err
	}
	todo, err := d.missing(table.Rows())
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}

	var done atomic.Int64
	play := func(ctx context.Context, g game) error {
		r, err := d.playUntilValid(ctx, g, table, progress)
		if err != nil {
			return fmt.Errorf("%s, game %d: %w", g.condition, g.Number, err)
		}
		finished := done.Add(1)
		fmt.Fprintf(progress, "%d/%d  %s: kills %d %d %d %d\n",
			finished, len(todo), g.condition, r[0].kills(), r[1].kills(), r[2].kills(), r[3].kills())
		return nil
	}

	// The games on fq go beside the others, in one VM at a time.
	var onFQ, others []game
	for _, g := range todo {
		if g.Evenping == agentOnFQ {
			onFQ = append(onFQ, g)
		} else {
			others = append(others, g)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return playAll(ctx, onFQ, 1, play) })
	group.Go(func() error { return playAll(ctx, others, parallel, play) })
	if err := group.Wait(); err != nil {
		return err
	}
	return report(d.outcomes(table.Rows()), dir, out)
}

func playAll(ctx context.Context, todo []game, parallel int, play func(context.Context, game) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, g := range todo {
		group.Go(func() error { return play(ctx, g) })
		if ctx.Err() != nil {
			break
		}
		time.Sleep(stagger)
	}
	return group.Wait()
}

// playUntilValid plays a game until it is not starved. Every attempt is kept.
func (d Design) playUntilValid(
	ctx context.Context, g game, table *lab.Table[score], progress io.Writer,
) (result, error) {
	earlierScores := slices.DeleteFunc(table.Rows(), func(s score) bool { return s.game != g })
	earlier := len(earlierScores) / botsPerGame
	for attempt := range maxAttempts {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		played := make(chan result, 1) // an interrupted game may outlive Do
		if err := lab.Do(ctx, progress, func(t rig.T) { played <- g.play(t, d.KernelDir, earlier+attempt) }); err != nil {
			return nil, err
		}
		r := <-played
		if err := table.Add(r...); err != nil {
			return nil, err
		}
		if !r.starved() {
			return r, nil
		}
		fmt.Fprintf(progress, "%s, game %d: starved of processor time\n", g.condition, g.Number)
	}
	return nil, fmt.Errorf("starved %d times; lower --parallel, and run the command again", maxAttempts)
}

// validResults finds each game's attempt that was not starved.
func validResults(scores []score) map[game]result {
	results := map[game]result{}
	for r := range slices.Chunk(scores, botsPerGame) {
		if len(r) == botsPerGame && !result(r).starved() {
			results[r[0].game] = r
		}
	}
	return results
}

func (d Design) game(c condition, number int) game {
	return game{condition: c, Number: number, Seed: d.Seed, Seconds: int(d.Length.Seconds())}
}

// missing lists the games still to play. The equal delays come first. The others rotate through
// the conditions, so that a busy period on the machine affects all of them alike.
func (d Design) missing(scores []score) (todo []game, err error) {
	for _, s := range scores {
		if s.game != d.game(s.condition, s.Number) {
			return nil, fmt.Errorf("it has games of %ds with seed %d; ask for the same, or choose another --out",
				s.Seconds, s.Seed)
		}
	}
	have := validResults(scores)
	for number := range d.Games {
		for _, c := range d.conditions {
			if g := d.game(c, number); have[g] == nil {
				todo = append(todo, g)
			}
		}
	}
	slices.SortStableFunc(todo, func(a, b game) int { return b.Lagged - a.Lagged })
	return todo, nil
}
