package transport

import (
	"encoding/binary"

	"evenping/bpf/prefixcode"
)

// The kernel reads these formats itself when it is told the game: bpf/formats describes them.
// They are here too so that Auto finds them. A test in loader/internal/replay holds both to the same samples.
var quakeReaders = []reader{
	{format: "quake3", variant: "6", sent: quakeSequenceAt(0), acknowledged: quake3Acknowledged(6), bounded: true},
	{format: "quake3", variant: "10", sent: quakeSequenceAt(0), acknowledged: quake3Acknowledged(10), bounded: true},
	{format: "netchan", variant: "plain", sent: quakeSequenceAt(0), acknowledged: quakeSequenceAt(4), bounded: true},
	// Xash3D's packets start with a cookie.
	{format: "netchan", variant: "cookie", sent: quakeSequenceAt(8), acknowledged: quakeSequenceAt(12), bounded: true},
}

func quakeSequenceAt(offset int) func([]byte) []id {
	return func(payload []byte) []id {
		if hasQuakeMarker(payload) {
			return nil
		}
		return quakeSequence(skip(payload, offset))
	}
}

// hasQuakeMarker knows a packet that is out of band, split or compressed, and so has no header.
func hasQuakeMarker(payload []byte) bool {
	const firstMarker = 0xfffffff0
	return len(payload) >= 4 && binary.LittleEndian.Uint32(payload) >= firstMarker
}

// quakeSequence leaves out the top two bits, which are flags.
func quakeSequence(data []byte) []id {
	if len(data) < 4 {
		return nil
	}
	return []id{id(binary.LittleEndian.Uint32(data) & (1<<30 - 1))}
}

// quake3Acknowledged decodes what follows the header: a server id (4) and the acknowledgement (4).
func quake3Acknowledged(headerLen int) func([]byte) []id {
	const fragment = 0x80 // a marker has this bit too
	return func(payload []byte) []id {
		if len(payload) < headerLen || payload[3]&fragment != 0 {
			return nil
		}
		return quakeSequence(skip(prefixcode.Quake3().Decode(payload[headerLen:], 8), 4))
	}
}
