// Package prefixcode decodes the fixed Huffman codes with which some games compress their packets.
package prefixcode

import (
	"strings"
	"sync"
)

// Code maps the stream's next bits, the first of them lowest, to the word's length<<8 | its byte.
// The entry is 0 for a word that no byte has.
type Code []uint16

// lazily builds a code when it is first used. The words are those of each byte value in turn, in stream order.
func lazily(words string, longest int) func() Code {
	return sync.OnceValue(func() Code {
		code := make(Code, 1<<longest)
		for value, word := range strings.Fields(words) {
			var bits int
			for i, digit := range word {
				bits |= int(digit-'0') << i
			}
			for i := bits; i < len(code); i += 1 << len(word) {
				code[i] = uint16(len(word)<<8 | value)
			}
		}
		return code
	})
}

// Decode returns up to limit bytes. It stops early at the end of the data, or at a word that no byte has.
func (c Code) Decode(data []byte, limit int) []byte {
	decoded := make([]byte, 0, limit)
	var bits, count uint64
	for len(decoded) < limit {
		for count <= 32 && len(data) > 0 {
			bits |= uint64(data[0]) << count
			count += 8
			data = data[1:]
		}
		entry := c[bits%uint64(len(c))]
		length := uint64(entry >> 8)
		if length == 0 || length > count {
			break
		}
		decoded = append(decoded, byte(entry))
		bits >>= length
		count -= length
	}
	return decoded
}
