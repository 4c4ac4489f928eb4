package bpfmaps

import (
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheCodeReadsRealPackets(t *testing.T) {
	table := quake3Decoder()
	for form, headerLen := range map[string]int{"legacy": 6, "checksum": 10} {
		text, err := os.ReadFile("testdata/quake3-" + form + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		lowBytes := map[byte]bool{}
		for line := range strings.Lines(string(text)) {
			var (
				want, got uint64
				packet    []byte
			)
			if _, err := fmt.Sscanf(line, "%d %x", &want, &packet); err != nil {
				t.Fatal(err)
			}
			slices.Reverse(packet[headerLen:])
			stream := new(big.Int).SetBytes(packet[headerLen:])
			for range 8 {
				entry := table[stream.Uint64()%uint64(len(table))]
				got = got>>8 | uint64(entry)<<56
				stream.Rsh(stream, uint(entry>>8))
			}
			lowBytes[byte(want)] = true
			if got>>32 != want {
				t.Errorf("%s: packet %d reads %d", form, want, got>>32)
			}
		}
		if len(lowBytes) != 256 {
			t.Errorf("%s: only %d code words were tried", form, len(lowBytes))
		}
	}
}
