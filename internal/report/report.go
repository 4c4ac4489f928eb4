// Package report turns match logs into one self-contained HTML page.
package report

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"evenping/internal/matchlog"
	"evenping/internal/plain"
)

// Filter selects from the logs. Its zero values select all.
type Filter struct {
	Server   string
	From, To time.Time
}

// ErrNothingSelected means that the logs have records, but none that the Filter lets through.
var ErrNothingSelected = errors.New("nothing is selected")

// Write reads the logs at the paths, which may come in any order, and writes the page.
func Write(ctx context.Context, w io.Writer, paths []string, filter Filter) error {
	var logs []log
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		defer context.AfterFunc(ctx, func() { file.Close() })() // a long log can be interrupted
		logs = append(logs, peek(file))
	}
	slices.SortStableFunc(logs, func(a, b log) int { return a.begins.Compare(b.begins) })

	h := newHistory(filter)
	for _, l := range logs {
		damaged, err := matchlog.Read(l, h.add)
		if err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", l.path, err))
		}
		if len(damaged) > 0 {
			h.notes = append(h.notes, fmt.Sprintf("%s: skipped %s, cut or damaged, beginning with line %d.",
				filepath.Base(l.path), count(len(damaged), "line"), damaged[0]))
		}
	}
	if err := h.check(); err != nil {
		return err
	}
	return pageTemplate().Execute(w, newPage(h))
}

// IsLog reports whether the path is a file that begins as a match log does.
func IsLog(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return !peek(file).begins.IsZero()
}

type log struct {
	io.Reader
	path   string
	begins time.Time
}

// peek finds when a log begins without using it up, as it may be a pipe.
func peek(file *os.File) log {
	reader := bufio.NewReaderSize(file, 256<<10)
	l := log{Reader: reader, path: file.Name()}
	// Errors come up again when it is read in full.
	head, _ := reader.Peek(reader.Size())
	_, _ = matchlog.Read(bytes.NewReader(head), func(r matchlog.Record) { l.begins = cmp.Or(l.begins, r.Time) })
	return l
}

// check says why there is nothing to report, if so.
func (h *history) check() error {
	switch {
	case h.logged.empty():
		return errors.New("the log has no records yet")
	case h.filter.Server != "" && !h.serverNames[h.filter.Server]:
		names := plain.Text(strings.Join(slices.Sorted(maps.Keys(h.serverNames)), ", "))
		return fmt.Errorf("%w: no server is named %q; the log has %s",
			ErrNothingSelected, h.filter.Server, cmp.Or(names, "none"))
	case h.selected.empty():
		return fmt.Errorf("%w: the log runs from %s", ErrNothingSelected, h.logged)
	}
	return nil
}

// count gives "1 line" or "2 lines".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
