package bpfmaps

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
)

// OnlyKey is the key of a map that has a single value.
const OnlyKey = uint32(0)

// Delete removes an entry, if it is there.
func Delete(m *ebpf.Map, key any) error {
	if err := m.Delete(key); !errors.Is(err, ebpf.ErrKeyNotExist) {
		return err
	}
	return nil
}

// Each visits a map's entries.
func Each[K, V any](m *ebpf.Map, visit func(K, V)) error {
	return new(Batch[K, V]).Each(m, 0, func(key K, value *V) { visit(key, *value) })
}

// Batch is room to read a map in, small enough to stay in the processor's cache.
type Batch[K, V any] struct {
	keys   [64]K
	values [64]V
}

// Each reads the map into the batch, a part at a time, and visits each entry there.
func (b *Batch[K, V]) Each(m *ebpf.Map, flags ebpf.MapLookupFlags, visit func(K, *V)) error {
	var cursor ebpf.MapBatchCursor
	for {
		n, err := m.BatchLookup(&cursor, b.keys[:], b.values[:], &ebpf.BatchOptions{ElemFlags: uint64(flags)})
		for i := range n {
			visit(b.keys[i], &b.values[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", m, err)
		}
	}
}
