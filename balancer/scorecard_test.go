package balancer

import (
	"encoding/csv"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"evenping/test/trace"
)

var (
	recordings = flag.String("lines", "", "a pattern for files of recorded lines, to play instead of the generated ones")
	saveAs     = flag.String("save", "", "a file to write the scorecard to")
)

const (
	floorPath      = "testdata/floor.csv"
	scorecardSeeds = 12
	// A match is judged on the minutes after its first.
	judgedMinutes = 3
)

// condition is what one player's line is like. The others' are steady.
type condition struct {
	name string
	line trace.Line
	// lossy adds jitter and loss.
	lossy bool
	// change comes after the first minute.
	change time.Duration
}

var conditions = []condition{
	{name: "steady"},
	{name: "jitter and loss", lossy: true},
	{name: "slows by 15 ms", change: 15 * ms},
	{name: "speeds up by 15 ms", change: -15 * ms},
	{name: "Starlink", line: trace.Starlink},
	{name: "cloud gaming", line: trace.CloudGaming},
	{name: "good Wi-Fi", line: trace.GoodWiFi},
	{name: "poor Wi-Fi", line: trace.PoorWiFi},
	{name: "random", line: trace.Redrawn(25*ms, second/5)},
}

// The scorecard's columns. Less is better.
const (
	errorColumn = iota
	timeColumn
	excessColumn
	movedColumn
	columns
)

var columnNames = [columns]string{"error ms", "level after s", "excess ms", "moved %"}

// resolutions are the least differences that count.
var resolutions = [columns]float64{0.5, 1, 0.5, 0.5}

// score is the outcome of one match.
type score [columns]float64

// cell is the mean of some matches, and three of its standard errors.
type cell struct{ mean, noise float64 }

type row struct {
	source, client, line string
	cells                [columns]cell
}

func (r row) name() string { return r.source + ", " + r.client + ", " + r.line }

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// startOn has players at about 10, 40 and 70 ms. With even seeds the condition is the slowest's, else the middle one's.
// It returns that player, and what their line usually adds to their rtt.
func (g game) startOn(cond condition, seed uint64) (m *match, subject *client, usual time.Duration) {
	m = g.start(seed)
	g.join(m, 10*ms+m.upTo(5*ms))
	g.join(m, 40*ms+m.upTo(5*ms))
	g.join(m, 70*ms)
	subject = m.clients[2-seed%2]
	if cond.lossy {
		subject.jitter = 4 * ms
		subject.loss = 0.02
	}
	if cond.line != nil {
		subject.varying = cond.line(subject.noise)
		usual = trace.TrimmedMean(subject.varying.Values)
		subject.rtt -= min(usual, subject.rtt)
	}
	if subject.certain > 0 {
		subject.certain = subject.rtt + subject.varying.At(0)
	}
	return m, subject, usual
}

// play scores one match.
func (g game) play(cond condition, seed uint64) (s score) {
	m, subject, usual := g.startOn(cond, seed)
	var (
		level   []bool
		excess  average
		packets int
	)
	m.always = func() {
		var own, results []time.Duration
		for _, c := range m.clients {
			rtt := c.rtt
			if c == subject {
				rtt += usual
			}
			own = append(own, rtt)
			results = append(results, rtt+c.holds.mean())
			packets += c.holds.count
			c.holds = average{}
		}
		level = append(level, slices.Max(results)-slices.Min(results) <= 5*ms)
		excess.add(slices.Max(results) - slices.Max(own))
	}

	m.run(time.Minute)
	if cond.change != 0 {
		subject.rtt += cond.change
		level = nil
	}
	for range judgedMinutes {
		s[errorColumn] += millis(m.spreadOfAMinute()) / judgedMinutes
	}
	s[timeColumn] = float64(secondsToLevel(level))
	s[excessColumn] = millis(excess.mean())
	for _, c := range m.clients {
		s[movedColumn] += 100 * float64(c.moved) / float64(packets)
	}
	return s
}

// spreadOfAMinute plays one, and returns how far apart the players' trimmed mean round trips were.
func (m *match) spreadOfAMinute() time.Duration {
	for _, c := range m.clients {
		c.roundTrips = c.roundTrips[:0]
	}
	m.run(time.Minute)
	var means []time.Duration
	for _, c := range m.clients {
		means = append(means, trace.TrimmedMean(c.roundTrips))
	}
	return slices.Max(means) - slices.Min(means)
}

// secondsToLevel is when the first five level seconds in a row began, or 120 at most.
func secondsToLevel(level []bool) int {
	const (
		inARow = 5
		most   = 120
	)
	for start := range most {
		if !slices.Contains(level[start:start+inARow], false) {
			return start
		}
	}
	return most
}

func (g game) scoreOn(cond condition) row {
	r := row{source: g.source, client: g.client, line: cond.name}
	var squares score
	for seed := range uint64(scorecardSeeds) {
		for column, value := range g.play(cond, seed) {
			r.cells[column].mean += value / scorecardSeeds
			squares[column] += value * value / scorecardSeeds
		}
	}
	for column := range r.cells {
		c := &r.cells[column]
		variance := max(0, squares[column]-c.mean*c.mean)
		c.noise = max(3*math.Sqrt(variance/(scorecardSeeds-1)), resolutions[column])
	}
	return r
}

// TestScorecard plays every game on every kind of line. With -v it prints the table.
func TestScorecard(t *testing.T) {
	played := playedConditions(t)
	floor := readScorecard(t, floorPath)
	rows := make([]row, len(games)*len(played))
	t.Run("game", func(t *testing.T) {
		for i, g := range games {
			t.Run(g.source+", "+g.client, func(t *testing.T) {
				t.Parallel()
				for j, cond := range played {
					r := g.scoreOn(cond)
					rows[i*len(played)+j] = r
					if *recordings == "" && *saveAs == "" {
						wantNoWorse(t, r, floor[r.name()])
					}
				}
			})
		}
	})
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.source == "" }) // those that -run has left out
	if testing.Verbose() {
		printScorecard(rows, floor)
	}
	if *saveAs != "" {
		writeScorecard(t, *saveAs, rows)
	}
}

func playedConditions(t *testing.T) []condition {
	if *recordings == "" {
		return conditions
	}
	lines, err := trace.Recorded(*recordings)
	if err != nil {
		t.Fatal(err)
	}
	var recorded []condition
	for _, l := range lines {
		recorded = append(recorded, condition{name: l.Name, line: l.Line})
	}
	return recorded
}

func wantNoWorse(t *testing.T, r, floor row) {
	t.Helper()
	for column, c := range r.cells {
		if limit := floor.cells[column]; c.mean > limit.mean+limit.noise {
			t.Errorf("%s: %s is %.1f, and its floor %.1f with a noise of %.1f",
				r.name(), columnNames[column], c.mean, limit.mean, limit.noise)
		}
	}
}

// printScorecard gives each figure's floor in brackets.
func printScorecard(rows []row, floor map[string]row) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "source\tclient\tline\t"+strings.Join(columnNames[:], "\t"))
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s", r.source, r.client, r.line)
		for column, c := range r.cells {
			fmt.Fprintf(table, "\t%.1f", c.mean)
			if limit, ok := floor[r.name()]; ok {
				fmt.Fprintf(table, " (%.1f)", limit.cells[column].mean)
			}
		}
		fmt.Fprintln(table)
	}
	table.Flush()
}

func writeScorecard(t *testing.T, path string, rows []row) {
	t.Helper()
	header := []string{"source", "client", "line"}
	for _, name := range columnNames {
		header = append(header, name, "noise")
	}
	records := [][]string{header}
	for _, r := range rows {
		record := []string{r.source, r.client, r.line}
		for _, c := range r.cells {
			record = append(record, fmt.Sprintf("%.2f", c.mean), fmt.Sprintf("%.2f", c.noise))
		}
		records = append(records, record)
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(records) // a Builder takes everything
	if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

func readScorecard(t *testing.T, path string) map[string]row {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	rows := map[string]row{}
	for _, record := range records[1:] {
		r := row{source: record[0], client: record[1], line: record[2]}
		for column := range r.cells {
			r.cells[column] = cell{mean: number(record[3+2*column]), noise: number(record[4+2*column])}
		}
		rows[r.name()] = r
	}
	return rows
}
