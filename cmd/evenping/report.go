package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"evenping/internal/matchlog"
	"evenping/internal/report"

	"github.com/spf13/cobra"
)

func reportCommand() *cobra.Command {
	var (
		filter           report.Filter
		from, to, output string
	)
	cmd := &cobra.Command{
		Use:   "report LOG...",
		Short: "Turn a match log into a web page",
		Long: "Turn a match log, or its rotated parts in any order, into one HTML page that needs no network:\n" +
			"each player's base and resulting round trip over time, the spread, and every intervention.\n" +
			"Times are local, so TZ sets their zone.",
		Example: "  evenping report /var/log/evenping/match.jsonl* -o report.html\n" +
			"  evenping report match.jsonl --server duel " +
			"--from '2026-03-07 19:00' --to '2026-03-07 20:30' -o final.html",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, logs []string) (err error) {
			filter.From, filter.To, err = parsePeriod(from, to)
			if err != nil {
				return err
			}
			if err := checkOutput(cmd.OutOrStdout(), output, logs); err != nil {
				return err
			}
			return writeReport(cmd, logs, filter, output)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Server, "server", "", "the server's name (default: all)")
	flags.StringVar(&from, "from", "", "leave out what is before this `time`, such as '2026-03-07 19:00'")
	flags.StringVar(&to, "to", "", "leave out what is after this `time`")
	flags.StringVarP(&output, "output", "o", "", "the `file` to write (default: standard output)")
	return cmd
}

// checkOutput refuses a place where the page would do harm.
func checkOutput(stdout io.Writer, output string, logs []string) error {
	if output == "" && isTerminal(stdout) {
		return usagef("say where the page goes, such as -o report.html")
	}
	if output == "" || output == "-" {
		return nil
	}
	if existing, err := os.Stat(output); err == nil && existing.Mode().IsRegular() {
		return checkOverwrite(output, existing, logs)
	}
	return nil
}

// checkOverwrite refuses a match log, and an input under any of its names, even if that is still empty.
func checkOverwrite(output string, existing os.FileInfo, logs []string) error {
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
func writeReport(cmd *cobra.Command, logs []string, filter report.Filter, output string) error {
	var page bytes.Buffer
	err := report.Write(cmd.Context(), &page, logs, filter)
	if errors.Is(err, report.ErrNothingSelected) {
		return usageError{err}
	}
	if err != nil {
		return err
	}
	if output == "" || output == "-" {
		_, err := page.WriteTo(cmd.OutOrStdout())
		return err
	}
	return os.WriteFile(output, page.Bytes(), 0o644)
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
