package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/internal/view/report"

	"github.com/spf13/cobra"
)

// reportFlags are as the user typed them.
type reportFlags struct {
	server, match, from, to, tolerance, output string
	asJSON, addresses                          bool
}

func reportCommand(agent *api.Client) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report [LOG...]",
		Short: "Turn a match, or a match log, into a web page",
		Long: "Write one HTML page that needs no network: the verdict, each player's base and resulting\n" +
			"round trip over time, the spread, and every intervention. Times are local, so TZ sets their zone.\n\n" +
			"With no arguments it reports the match that ended last, and says which. With a match log, or its\n" +
			"rotated parts in any order, it reports all that is in them. It shows no address without --addresses.",
		Example: "  evenping report\n" +
			"  evenping report --match semifinal --json\n" +
			"  evenping report /var/log/evenping/match.jsonl* -o report.html\n" +
			"  evenping report match.jsonl --server duel " +
			"--from '2026-03-07 19:00' --to '2026-03-07 20:30' -o final.html",
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, logs []string) error { return runReport(cmd, agent, logs, f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.server, "server", "", "the server's name (default: all)")
	flags.StringVar(&f.match, "match", "", "the `name` or ID of one match, from the list of matches")
	flags.StringVar(&f.from, "from", "", "leave out what is before this `time`, such as '2026-03-07 19:00'")
	flags.StringVar(&f.to, "to", "", "leave out what is after this `time`")
	flags.StringVar(&f.tolerance, "tolerance", "", "judge again, with players this `time` apart as level")
	flags.BoolVar(&f.addresses, "addresses", false, "show the addresses of servers, and those of players that the log has")
	flags.BoolVar(&f.asJSON, "json", false, "give the verdicts as JSON, in place of the page")
	flags.StringVarP(&f.output, "output", "o", "",
		"the `file` to write (default: standard output, or for a match on a terminal match-ID.html)")
	return cmd
}

func runReport(cmd *cobra.Command, agent *api.Client, logs []string, f reportFlags) error {
	filter, err := f.filter()
	if err != nil {
		return err
	}
	archive, err := openArchive(cmd, agent, logs)
	if err != nil {
		return err
	}
	if f.match != "" || len(logs) == 0 && f.from == "" && f.to == "" {
		match, err := archive.find(cmd.Context(), f.server, f.match)
		if err != nil {
			return err
		}
		filter.Match = &match
	} else if len(archive.logs) == 0 {
		return errors.New("the agent has no match log to read: name a log, or a match with --match")
	}

	stdout := cmd.OutOrStdout()
	toDefaultFile := filter.Match != nil && f.output == "" && !f.asJSON && isTerminal(stdout)
	if toDefaultFile {
		f.output = "match-" + url.PathEscape(filter.Match.ID) + ".html" // a log from elsewhere may have any ID
	}
	if f.output == "" && !f.asJSON && isTerminal(stdout) {
		return usagef("say where the page goes, such as -o report.html")
	}
	if err := checkOutput(f.output, archive.logs); err != nil {
		return err
	}

	r, err := report.Read(cmd.Context(), archive.logs, filter)
	if errors.Is(err, report.ErrNothingSelected) {
		return usageError{err}
	}
	if err != nil {
		return err
	}
	if err := writeReport(stdout, r, f); err != nil {
		return err
	}
	if filter.Match != nil && !f.asJSON { // the JSON names it
		fmt.Fprintln(cmd.ErrOrStderr(), "This is the match", describeMatch(*filter.Match))
	}
	if toDefaultFile {
		printVerdict(stdout, r.Matches[0].Verdict)
		fmt.Fprintf(stdout, "\nThe report is in %s\n", f.output)
	}
	return nil
}

func (f reportFlags) filter() (filter report.Filter, err error) {
	if f.match != "" && (f.from != "" || f.to != "") {
		return filter, usagef("give --match, or --from and --to, but not both")
	}
	filter.Server = f.server
	filter.Addresses = f.addresses
	filter.From, filter.To, err = parsePeriod(f.from, f.to)
	if err != nil {
		return filter, err
	}
	filter.Tolerance, err = parseTolerance(f.tolerance)
	return filter, err
}

// checkOutput refuses a match log, and an input under any of its names, even if that is still empty.
func checkOutput(output string, logs []string) error {
	existing, err := os.Stat(output)
	overwrites := err == nil && existing.Mode().IsRegular() && output != "-"
	if !overwrites {
		return nil
	}
	isLog, err := isMatchLog(output)
	if err != nil {
		return fmt.Errorf("-o: checking that the file is not a match log: %w", err)
	}
	if isLog {
		return usagef("-o: %s is a match log, and would be lost", output)
	}
	for _, log := range logs {
		if input, err := os.Stat(log); err == nil && os.SameFile(input, existing) {
			return usagef("-o: %s is one of the logs to read, and would be lost", output)
		}
	}
	return nil
}

func isMatchLog(path string) (bool, error) {
	file, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	return matchlog.IsLog(file)
}

// writeReport makes the whole page first, so that a failure leaves an earlier one as it is.
func writeReport(stdout io.Writer, r report.Report, f reportFlags) error {
	write := r.WritePage
	if f.asJSON {
		write = r.WriteJSON
	}
	var whole bytes.Buffer
	if err := write(&whole); err != nil {
		return err
	}
	if f.output == "" || f.output == "-" {
		_, err := whole.WriteTo(stdout)
		return err
	}
	return os.WriteFile(f.output, whole.Bytes(), 0o644)
}

func parsePeriod(fromText, toText string) (from, to time.Time, err error) {
	from, err = parseTime("--from", fromText)
	if err != nil {
		return from, to, err
	}
	to, err = parseTime("--to", toText)
	if err != nil {
		return from, to, err
	}
	if !to.IsZero() && !to.After(from) {
		return from, to, usagef("--to must be later than --from")
	}
	return from, to, nil
}

var timeLayouts = []string{
	time.RFC3339, time.DateTime, time.DateOnly, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04:05",
}

// parseTime gives the zero time for an empty text. A time without a zone is local.
func parseTime(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, usagef("%s: %q is not a time such as '2026-03-07 19:00' or 2026-03-07T19:00:00Z", flag, text)
}
