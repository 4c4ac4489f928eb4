package bpfmaps

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// MappedUint64 is a map of one number, mapped into memory so that writing it takes no system call.
// ebpf.Memory cannot write it atomically.
type MappedUint64 struct {
	*atomic.Uint64
	memory []byte
}

// MapUint64 maps such a map into memory.
func MapUint64(m *ebpf.Map) (*MappedUint64, error) {
	memory, err := unix.Mmap(m.FD(), 0, int(m.ValueSize()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w", m, err)
	}
	return &MappedUint64{Uint64: (*atomic.Uint64)(unsafe.Pointer(&memory[0])), memory: memory}, nil
}

// Close unmaps it. The number must not be used afterwards.
func (m *MappedUint64) Close() {
	_ = unix.Munmap(m.memory) // fails only if it is not mapped
	*m = MappedUint64{}
}
