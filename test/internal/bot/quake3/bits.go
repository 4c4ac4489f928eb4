package quake3

import (
	_ "embed" // for the code words
	"encoding/binary"
	"errors"
	"strings"
)

// The fixed prefix code: for each byte value in turn, its bits in stream order. It is a
// constant of the format, needed to interoperate, and was obtained by running ioquake3's (GPL) coder.
//
//go:embed words.txt
var wordList string

var words = strings.Fields(wordList)

// byteOf finds a byte by its word, read as a binary number after a leading 1.
var byteOf = func() (table [1 << 12]int) {
	for i := range table {
		table[i] = -1
	}
	for value, word := range words {
		key := 1
		for _, digit := range word {
			key = key<<1 | int(digit-'0')
		}
		table[key] = value
	}
	return table
}()

var errMalformed = errors.New("the server's message is malformed")

// reader takes numbers from a stream: first their odd bits as they are, then whole bytes
// in the prefix code. After an error it gives zeros.
type reader struct {
	data []byte
	at   int
	err  error
}

func (r *reader) bit() int {
	if r.err != nil || r.at >= 8*len(r.data) {
		r.err = errMalformed
		return 0
	}
	bit := int(r.data[r.at/8]>>(r.at%8)) & 1
	r.at++
	return bit
}

func (r *reader) flag() bool { return r.bit() == 1 }

func (r *reader) byte() int {
	for key := 1; key < len(byteOf) && r.err == nil; key = key<<1 | r.bit() {
		if byteOf[key] >= 0 {
			return byteOf[key]
		}
	}
	r.err = errMalformed
	return 0
}

func (r *reader) number(width int) int32 {
	var value int
	for i := range width % 8 {
		value |= r.bit() << i
	}
	for i := width % 8; i < width; i += 8 {
		value |= r.byte() << i
	}
	return int32(value)
}

func (r *reader) text() string {
	var text []byte
	for b := r.byte(); b != 0; b = r.byte() {
		text = append(text, byte(b))
	}
	return string(text)
}

// writer is the reverse of reader.
type writer struct {
	data []byte
	at   int
}

func (w *writer) bit(bit byte) {
	if w.at%8 == 0 {
		w.data = append(w.data, 0)
	}
	w.data[w.at/8] |= bit & 1 << (w.at % 8)
	w.at++
}

func (w *writer) number(value int32, width int) {
	for i := range width % 8 {
		w.bit(byte(value >> i))
	}
	for i := width % 8; i < width; i += 8 {
		for _, digit := range []byte(words[byte(value>>i)]) {
			w.bit(digit - '0')
		}
	}
}

// Header is the start of a client's packet, up to the sequence that it acknowledges.
func Header(sequence int32, qport uint16, acknowledged int32) []byte {
	const anyServerID = 0x1234567
	header := binary.LittleEndian.AppendUint32(nil, uint32(sequence))
	header = binary.LittleEndian.AppendUint16(header, qport)
	w := writer{data: header, at: 8 * len(header)}
	w.number(anyServerID, 32)
	w.number(acknowledged, 32)
	return w.data
}
