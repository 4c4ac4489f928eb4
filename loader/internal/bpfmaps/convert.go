package bpfmaps

import (
	"errors"

	"github.com/cilium/ebpf"

	"evenping/bpf"
)

// ruleVersion1 is a rule in layout version 1. The other maps of that version have today's form.
type ruleVersion1 struct {
	_         uint64 // the lock
	DelayNs   uint64
	CreatedNs uint64
}

// convertVersion1 replaces the maps that have changed since version 1. The flows stay, with all their state.
func (s Set) convertVersion1(spec *ebpf.CollectionSpec, layout bpf.CLayout) error {
	// Until the swap, the old programs cache the old rules. That must not count as a reading of the new ones.
	var generation uint64
	if err := s[bpf.CMapGeneration].Lookup(OnlyKey, &generation); err != nil {
		return err
	}
	layout.Version = LayoutVersion
	contents := map[string][]ebpf.MapKV{
		bpf.CMapLayout:     {{Key: OnlyKey, Value: layout}},
		bpf.CMapGeneration: {{Key: OnlyKey, Value: generation + 1}},
	}
	for _, name := range []string{bpf.CMapDelays, bpf.CMapLags} {
		var rules []ebpf.MapKV
		err := Each(s[name], func(key Key, old ruleVersion1) {
			rules = append(rules, ebpf.MapKV{Key: key, Value: bpf.CRule{DelayNs: old.DelayNs, CreatedNs: old.CreatedNs}})
		})
		if err != nil {
			return err
		}
		contents[name] = rules
	}

	var closeErr error
	for name, entries := range contents {
		spec.Maps[name].MaxEntries = s[name].MaxEntries()
		spec.Maps[name].Contents = entries
		converted, err := ebpf.NewMap(spec.Maps[name])
		if err != nil {
			return err
		}
		closeErr = errors.Join(closeErr, s[name].Close())
		s[name] = converted
	}
	return closeErr
}
