package transport

import (
	"encoding/binary"
	"time"

	"evenping/balancer"
)

// A RakNet datagram starts with flags (1) and a little-endian sequence (3), which is new when data is sent again.
// An acknowledgement has flags (1), a count (2), and so many ranges of sequences.
var rakNetReaders = []reader{{
	format:       "raknet",
	sent:         rakNetSent,
	acknowledged: rakNetAcknowledged,
	selector:     Selector{Mask: rakNetConnected | rakNetAck | rakNetNack, Value: rakNetConnected},
	rise:         balancer.Rise{PerSecond: 30 * time.Millisecond},
}}

const (
	rakNetConnected = 0x80
	rakNetAck       = 0x40
	// In an acknowledgement, the same bit says that a figure for congestion control (4) follows the flags.
	rakNetNack = 0x20
)

func rakNetSent(payload []byte) []id {
	if len(payload) < 4 || payload[0]&(rakNetConnected|rakNetAck|rakNetNack) != rakNetConnected {
		return nil
	}
	return []id{uint24(payload[1:])}
}

// rakNetAcknowledged returns the end of each range, since that has waited the least.
func rakNetAcknowledged(payload []byte) (ids []id) {
	if len(payload) == 0 || payload[0]&(rakNetConnected|rakNetAck) != rakNetConnected|rakNetAck {
		return nil
	}
	rest := payload[1:]
	if payload[0]&rakNetNack != 0 {
		rest = skip(rest, 4)
	}
	if len(rest) < 2 {
		return nil
	}
	count := binary.BigEndian.Uint16(rest)
	rest = rest[2:]

	// A range is 1 and a sequence, or 0 and two.
	for ; count > 0 && len(rest) > 0 && rest[0] <= 1; count-- {
		end := skip(rest, 1+3*int(1-rest[0]))
		if len(end) < 3 {
			break
		}
		ids = append(ids, uint24(end))
		rest = end[3:]
	}
	return ids
}

func uint24(data []byte) id { return id(data[0]) | id(data[1])<<8 | id(data[2])<<16 }
