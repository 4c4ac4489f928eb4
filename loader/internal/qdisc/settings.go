package qdisc

import (
	"time"

	"github.com/vishvananda/netlink/nl"

	"evenping/bpf"
)

// Settings are those of fq's options that holding depends on.
type Settings struct {
	Limit      uint32
	FlowLimit  uint32
	OrphanMask uint32
	HorizonUs  uint32
}

// minimum is what holding needs.
var minimum = Settings{
	// Enough for 50,000 players at 128 Hz and 150 ms.
	Limit: 1 << 20,
	// The program stops holding before fq would drop.
	FlowLimit: uint32(bpf.CLimitHARD_BUDGET / bpf.CLimitPACKET_OVERHEAD),
	// Flows that share a queue wait for each other.
	OrphanMask: 1<<31 - 1,
	// This is fq's default.
	HorizonUs: uint32(10 * time.Second / time.Microsecond),
}

// Raised returns the settings with each one at least what holding needs.
func (s Settings) Raised() Settings {
	return Settings{
		Limit:      max(s.Limit, minimum.Limit),
		FlowLimit:  max(s.FlowLimit, minimum.FlowLimit),
		OrphanMask: max(s.OrphanMask, minimum.OrphanMask),
		HorizonUs:  max(s.HorizonUs, minimum.HorizonUs),
	}
}

func (s Settings) options() map[uint16]uint32 {
	return map[uint16]uint32{
		nl.TCA_FQ_PLIMIT:      s.Limit,
		nl.TCA_FQ_FLOW_PLIMIT: s.FlowLimit,
		nl.TCA_FQ_ORPHAN_MASK: s.OrphanMask,
		nl.TCA_FQ_HORIZON:     s.HorizonUs,
	}
}
