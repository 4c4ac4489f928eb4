package prefixcode

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestQuake3sCodeReadsRealPackets(t *testing.T) {
	for form, headerLen := range map[string]int{"legacy": 6, "checksum": 10} {
		text, err := os.ReadFile("testdata/quake3-" + form + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		lowBytes := map[byte]bool{}
		for line := range strings.Lines(string(text)) {
			var (
				want   uint32
				packet []byte
			)
			if _, err := fmt.Sscanf(line, "%d %x", &want, &packet); err != nil {
				t.Fatal(err)
			}
			lowBytes[byte(want)] = true
			decoded := Quake3().Decode(packet[headerLen:], 8)
			if len(decoded) != 8 || binary.LittleEndian.Uint32(decoded[4:]) != want {
				t.Errorf("%s: packet %d reads %x", form, want, decoded)
			}
		}
		if len(lowBytes) != 256 {
			t.Errorf("%s: only %d code words were tried", form, len(lowBytes))
		}
	}
}

// A mistyped word would overlap another, or leave a gap.
func TestEachCodeIsCompleteButForOneWord(t *testing.T) {
	for name, code := range map[string]Code{"Quake 3": Quake3(), "Teeworlds": Teeworlds()} {
		entries := map[uint16]int{}
		for _, entry := range code {
			entries[entry]++
		}
		if len(entries) != 257 || entries[0] != 1 {
			t.Errorf("%s has %d words, and %d entries without one", name, len(entries)-1, entries[0])
		}
		for entry, count := range entries {
			if entry != 0 && count != len(code)>>(entry>>8) {
				t.Errorf("%s: the word of byte %d overlaps another", name, byte(entry))
			}
		}
	}
}
