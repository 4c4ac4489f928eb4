package bpfmaps

import (
	"fmt"
	"hash/crc32"
	"io"
	"testing"

	"github.com/cilium/ebpf/btf"

	"evenping/bpf/bpftest"
)

// A new agent goes on with an old one's maps, so a change to them needs a new version.
func TestAChangeOfLayoutChangesItsVersion(t *testing.T) {
	fingerprints := map[uint64]string{2: "0e620cd0"}

	hash := crc32.NewIEEE()
	maps := bpftest.Spec(t).Maps
	for _, name := range Shared {
		fmt.Fprint(hash, name, maps[name].Type, maps[name].Flags)
		describe(hash, maps[name].Key)
		describe(hash, maps[name].Value)
	}
	if got := fmt.Sprintf("%08x", hash.Sum32()); got != fingerprints[LayoutVersion] {
		t.Errorf("the shared maps have changed: raise LAYOUT_VERSION, and add its fingerprint %s here", got)
	}
}

func describe(w io.Writer, typ btf.Type) {
	size, _ := btf.Sizeof(typ)
	fmt.Fprint(w, size)
	if s, ok := btf.As[*btf.Struct](typ); ok {
		for _, member := range s.Members {
			fmt.Fprint(w, member.Name, member.Offset)
			describe(w, member.Type)
		}
	}
}
