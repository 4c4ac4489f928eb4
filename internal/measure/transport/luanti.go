package transport

import (
	"bytes"
	"encoding/binary"
	"time"

	"evenping/balancer"
)

// A Luanti packet starts with a constant (4), a peer (2), a channel (1) and a type (1). A reliable one goes
// on with a sequence (2), which counts for each channel. An acknowledgement has a subtype (1) before that.
var luantiReaders = []reader{{
	format:       "luanti",
	sent:         luantiSequence(luantiReliable),
	acknowledged: luantiSequence(0, 0),
	selector:     Selector{Offset: 7, Mask: 0xff, Value: luantiReliable},
	rise:         balancer.Rise{FixedTimer: 100 * time.Millisecond},
}}

const luantiReliable = 3

var luantiMagic = []byte{0x4f, 0x45, 0x74, 0x03}

// luantiSequence reads the packets that have the given type and subtype.
func luantiSequence(kind ...byte) func([]byte) []id {
	return func(payload []byte) []id {
		sequence, isKind := bytes.CutPrefix(skip(payload, 7), kind)
		if !bytes.HasPrefix(payload, luantiMagic) || !isKind || len(sequence) < 2 {
			return nil
		}
		channel := payload[6]
		return []id{id(channel)<<16 | id(binary.BigEndian.Uint16(sequence))}
	}
}
