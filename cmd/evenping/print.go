package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"text/tabwriter"

	"evenping/api"
)

func printJSON(w io.Writer, value any) error {
	return json.NewEncoder(w).Encode(value)
}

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
	printIf(t.out, "%s\n", strings.Join(t.titles, "\t"))
	t.titles = nil
	fmt.Fprintf(t.out, strings.Repeat("%v\t", len(cells)-1)+"%v\n", cells...)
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
