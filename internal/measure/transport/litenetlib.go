package transport

import (
	"encoding/binary"
	"strconv"
	"time"

	"evenping/balancer"
)

// LiteNetLib sends a ping each second, as a packet of its own: a type (1) and a little-endian sequence (2).
// The pong has the next type, the same sequence, and a time (8).
var liteNetLibReaders = []reader{
	liteNetLibWithPing(3), // versions 0.9 and 1
	liteNetLibWithPing(4), // since February 2026
}

const liteNetLibKindMask = 0x1f

func liteNetLibWithPing(ping byte) reader {
	return reader{
		format:       "litenetlib",
		variant:      strconv.Itoa(int(ping)),
		sent:         liteNetLibSequence(ping, 3),
		acknowledged: liteNetLibSequence(ping+1, 11),
		selector:     Selector{Mask: liteNetLibKindMask, Value: ping},
		rise:         balancer.Rise{PerSecond: 10 * time.Millisecond},
	}
}

func liteNetLibSequence(kind byte, length int) func([]byte) []id {
	return func(payload []byte) []id {
		if len(payload) != length || payload[0]&liteNetLibKindMask != kind {
			return nil
		}
		return []id{id(binary.LittleEndian.Uint16(payload[1:]))}
	}
}
