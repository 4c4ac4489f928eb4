package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/agnivade/levenshtein"
)

// document keeps the first error, so that reading a table is a plain list of its keys.
type document struct {
	// where names the place of a key, for a person.
	where    func(path []string) string
	err      error
	warnings []string
}

type table struct {
	doc    *document
	path   []string
	values map[string]any
	known  []string
}

func (d *document) root(values map[string]any) *table {
	return &table{doc: d, values: values}
}

// set parses a key's value into a setting, which keeps its default if the key is absent.
func set[T any](t *table, key string, setting *T, parse parser[T]) {
	value, ok := t.get(key)
	if !ok {
		return
	}
	parsed, err := parse(value)
	if err != nil {
		t.fail(key, err)
		return
	}
	*setting = parsed
}

// get also notes the key as a known one.
func (t *table) get(key string) (any, bool) {
	t.known = append(t.known, key)
	return t.values[key], t.has(key)
}

func (t *table) has(key string) bool {
	_, ok := t.values[key]
	return ok
}

func (t *table) child(values map[string]any, keys ...string) *table {
	return &table{doc: t.doc, path: slices.Concat(t.path, keys), values: values}
}

// table returns an empty one if the key is absent.
func (t *table) table(key string) *table {
	value, present := t.get(key)
	values, ok := value.(map[string]any)
	if present && !ok {
		advice := fmt.Sprintf("must be a table, [%s], with its keys below it", key)
		if key == "game" || len(t.path) > 0 {
			advice = "here it must be a table such as [game.quake3]; a server's keys go under [[server]]"
		}
		t.fail(key, errors.New(advice))
	}
	return t.child(values, key)
}

func (t *table) tables(key string) (tables []*table) {
	value, present := t.get(key)
	items, ok := value.([]any)
	for i, item := range items {
		values, isTable := item.(map[string]any)
		tables = append(tables, t.child(values, key, strconv.Itoa(i)))
		ok = ok && isTable
	}
	if present && !ok {
		t.fail(key, fmt.Errorf("must be written [[%s]], with two brackets", key))
	}
	return tables
}

func (t *table) require(key, advice string) {
	if !t.has(key) {
		t.fail(key, errors.New("is missing: "+advice))
	}
}

// forbid refuses any of the keys that the table has.
func (t *table) forbid(why string, keys ...string) {
	for _, key := range keys {
		if t.has(key) {
			t.fail(key, errors.New(why))
		}
	}
}

// finish refuses the keys that nothing has asked for.
func (t *table) finish() {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if !slices.Contains(t.known, key) {
			t.fail(key, errors.New("unknown key"+t.suggest(key)))
		}
	}
}

// suggest returns the end of the message about an unknown key.
func (t *table) suggest(key string) string {
	if slices.Contains(hostKeys, key) {
		return " here; it belongs at the top, before any table"
	}
	distance := func(known string) int { return levenshtein.ComputeDistance(key, known) }
	nearest := slices.MinFunc(t.known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) > len(nearest)/2 {
		return ""
	}
	return fmt.Sprintf("; did you mean %s?", nearest)
}

// fail does nothing for a nil error.
func (t *table) fail(key string, err error) {
	if err != nil && t.doc.err == nil {
		t.doc.err = fmt.Errorf("%s: %w", t.where(key), err)
	}
}

func (t *table) warn(key, message string) {
	t.doc.warnings = append(t.doc.warnings, t.where(key)+": "+message)
}

func (t *table) where(key string) string {
	return t.doc.where(slices.Concat(t.path, []string{key}))
}
