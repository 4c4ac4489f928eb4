package rules

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"

	"evenping/loader/internal/bpfmaps"
)

// transaction writes to maps, and can take all its writes back.
type transaction struct {
	undo []oldEntry
}

type oldEntry struct {
	m     *ebpf.Map
	key   any
	value []byte // nil if there was none
}

func (t *transaction) put(m *ebpf.Map, key, value any) error {
	return t.change(m, key, func() error { return explainFull(m.Put(key, value)) })
}

func (t *transaction) delete(m *ebpf.Map, key any) error {
	return t.change(m, key, func() error { return bpfmaps.Delete(m, key) })
}

func (t *transaction) change(m *ebpf.Map, key any, write func() error) error {
	value, err := m.LookupBytes(key)
	if err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	t.undo = append(t.undo, oldEntry{m: m, key: key, value: value})
	return nil
}

// rollBack goes from the last write to the first, so that each entry finds the room that it had.
func (t *transaction) rollBack() error {
	var err error
	for _, old := range slices.Backward(t.undo) {
		if old.value == nil {
			err = errors.Join(err, bpfmaps.Delete(old.m, old.key))
		} else {
			err = errors.Join(err, old.m.Put(old.key, old.value))
		}
	}
	if err != nil {
		return fmt.Errorf("putting the old games back: %w", err)
	}
	return nil
}
