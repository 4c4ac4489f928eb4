package loader

import (
	"errors"
	"fmt"
	"maps"

	"github.com/cilium/ebpf"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
)

// makeRoom replaces the maps that are too small. A map's size is fixed, and so are a
// program's maps, so it also replaces the programs. After an error all is as it was.
func (d *Datapath) makeRoom(room bpfmaps.Room) error {
	if room == (bpfmaps.Room{}) || d.maps.Has(room) {
		return nil
	}
	larger, err := d.maps.Enlarge(room)
	if err != nil {
		return err
	}
	oldFlows := d.maps[bpf.CMapFlows]
	newFlows, flowsGrow := larger[bpf.CMapFlows]
	replacements := maps.Clone(larger)
	if flowsGrow {
		replacements[bpf.CMapPreviousFlows] = oldFlows
	}
	programs, err := d.loadWith(replacements)
	if err != nil {
		return errors.Join(err, larger.Close())
	}

	for i, dev := range d.devices {
		dev.Swap(programs[i])
	}
	if flowsGrow {
		_ = bpfmaps.MoveFlows(newFlows, oldFlows) // a flow that stays behind is moved by its next packet
	}
	if larger[bpf.CMapHeads] != nil {
		d.closeHeads()
	}
	for name, m := range larger {
		d.maps[name].Close()
		d.maps[name] = m
	}
	for _, dev := range d.devices {
		dev.Pin()
	}
	return nil
}

// loadWith returns new programs for all the devices, or for none.
func (d *Datapath) loadWith(replacements bpfmaps.Set) ([]*ebpf.Collection, error) {
	var programs []*ebpf.Collection
	for _, dev := range d.devices {
		objects, err := dev.LoadWith(replacements)
		if err != nil {
			for _, loaded := range programs {
				loaded.Close()
			}
			return nil, fmt.Errorf("%s: enlarging the maps: %w", dev.Name(), err)
		}
		programs = append(programs, objects)
	}
	return programs, nil
}
