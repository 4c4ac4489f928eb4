package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"evenping/api"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func addJSONFlag(cmd *cobra.Command) { cmd.Flags().Bool("json", false, "print JSON") }

// wantsJSON is for a command that has had addJSONFlag.
func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

func printJSON(w io.Writer, value any) error {
	return json.NewEncoder(w).Encode(value)
}

// printIf prints nothing for an empty text.
func printIf(w io.Writer, format, text string) {
	if text != "" {
		fmt.Fprintf(w, format, text)
	}
}

// table prints its titles only if it has rows.
type table struct {
	out    *tabwriter.Writer
	titles []string
}

func newTable(w io.Writer, titles ...string) *table {
	return &table{out: tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), titles: titles}
}

func (t *table) row(cells ...any) {
	if t.titles != nil {
		fmt.Fprintln(t.out, strings.Join(t.titles, "\t"))
		t.titles = nil
	}
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = fmt.Sprint(cell)
	}
	fmt.Fprintln(t.out, strings.Join(texts, "\t"))
}

func (t *table) flush() { _ = t.out.Flush() }

func millis(m *api.Millis) string {
	if m == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f", *m)
}

// address leaves out a port that is not known.
func address(addr netip.AddrPort) string {
	if addr.Port() == 0 {
		return addr.Addr().String()
	}
	return addr.String()
}

func printSkipped(w io.Writer, skipped []api.Skipped) {
	counts := map[string]int{}
	for _, row := range skipped {
		counts[row.Reason]++
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[reason], reason))
	}
	printIf(w, "Skipped: %s\n", strings.Join(parts, ", "))
}
