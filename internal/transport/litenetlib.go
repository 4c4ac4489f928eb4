package transport

import "encoding/binary"

// LiteNetLib sends a ping each second, as a packet of its own: a type (1) and a little-endian sequence (2).
// The pong has the next type, the same sequence, and a time (8).
var liteNetLibReaders = []reader{
	liteNetLibWithPing(3), // versions 0.9 and 1
	liteNetLibWithPing(4), // since February 2026
}

func liteNetLibWithPing(ping byte) reader {
	return reader{format: "litenetlib", sent: liteNetLibSequence(ping, 3), acknowledged: liteNetLibSequence(ping+1, 11)}
}

func liteNetLibSequence(kind byte, length int) func([]byte) []id {
	const kindMask = 0x1f
	return func(payload []byte) []id {
		if len(payload) != length || payload[0]&kindMask != kind {
			return nil
		}
		return []id{id(binary.LittleEndian.Uint16(payload[1:]))}
	}
}
