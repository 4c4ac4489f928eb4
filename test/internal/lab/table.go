package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/jszwec/csvutil"
)

// Table is a CSV file of results, whose columns are Row's `csv` tags.
// It is replaced atomically, so an interrupted experiment can resume from it.
type Table[Row any] struct {
	path string

	mu   sync.Mutex
	rows []Row
}

// OpenTable reads the rows that an earlier run has left, if there are any.
func OpenTable[Row any](path string) (*Table[Row], error) {
	t := &Table[Row]{path: path}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return t, os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = csvutil.Unmarshal(data, &t.rows)
	}
	if err != nil {
		return nil, fmt.Errorf("resuming from %s: %w", path, err)
	}
	return t, nil
}

// Rows returns a copy of the rows.
func (t *Table[Row]) Rows() []Row {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.rows)
}

// Add stores all of the rows, or none.
func (t *Table[Row]) Add(rows ...Row) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := slices.Concat(t.rows, rows)
	data, err := csvutil.Marshal(all)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(t.path, data, 0o644, renameio.WithTempDir(filepath.Dir(t.path))); err != nil {
		return err
	}
	t.rows = all
	return nil
}
