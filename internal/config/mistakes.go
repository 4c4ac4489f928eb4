package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// A file that is no config at all could have a mistake on every line.
const maxMistakes = 50

// document gathers the mistakes, so that reading a table is a plain list of its keys.
type document struct {
	// where names the place of a key for a person, and gives its line.
	where func(path []string) (place string, line int)
	// partial says that the end of the file could not be read, so a key that seems absent may not be.
	partial bool
	// unparsed are the lines with a syntax error. Nothing more is said of them.
	unparsed map[int]bool
	mistakes []mistake
	warnings []string
}

type mistake struct {
	line int
	err  error
}

// err joins the mistakes in the order of the file, each on a line of its own.
func (d *document) err() error {
	slices.SortStableFunc(d.mistakes, func(a, b mistake) int { return cmp.Compare(a.line, b.line) })
	var errs []error
	for _, m := range d.mistakes[:min(len(d.mistakes), maxMistakes)] {
		errs = append(errs, m.err)
	}
	if more := len(d.mistakes) - maxMistakes; more > 0 {
		errs = append(errs, fmt.Errorf("and %d more", more))
	}
	return errors.Join(errs...)
}
