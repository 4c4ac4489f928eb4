package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type table struct {
	doc    *document
	path   []string
	values map[string]any
	known  []string
	// doubtful are the keys with a mistake. Checks that rest on them are left out, so that it is reported once.
	doubtful []string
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
		heading := strings.Join(slices.Concat(t.path, []string{key}), ".")
		advice := fmt.Sprintf("must be a table, [%s], with its keys below it", heading)
		if key == "game" || slices.Contains(t.path, "game") {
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
		if isTable {
			tables = append(tables, t.child(values, key, strconv.Itoa(i)))
		}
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
			t.doubt(key)
		}
	}
}

// sure reports whether the keys' values, or their absence, are what the admin has meant.
func (t *table) sure(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		return slices.Contains(t.doubtful, key) || t.doc.partial && !t.has(key)
	})
}

func (t *table) doubt(keys ...string) { t.doubtful = append(t.doubtful, keys...) }

// fail reports a key's first mistake. It does nothing for a nil error.
func (t *table) fail(key string, err error) {
	if err == nil || !t.sure(key) {
		return
	}
	if slices.Contains(t.known, key) {
		t.doubt(key)
	}
	place, line := t.where(key)
	if !t.doc.unparsed[line] {
		t.doc.mistakes = append(t.doc.mistakes, mistake{line, fmt.Errorf("%s: %w", place, err)})
	}
}

func (t *table) warn(key, message string) {
	place, _ := t.where(key)
	t.doc.warnings = append(t.doc.warnings, place+": "+message)
}

func (t *table) where(key string) (place string, line int) {
	return t.doc.where(slices.Concat(t.path, []string{key}))
}
