package bpfobj

import (
	"sync"

	"github.com/cilium/ebpf"
)

// Parsing the object takes over ten times as long as copying the result.
var parsed = sync.OnceValues(LoadC)

// Spec describes the programs and maps. The caller gets a copy, and may change it.
func Spec() (*ebpf.CollectionSpec, error) {
	spec, err := parsed()
	if err != nil {
		return nil, err
	}
	return spec.Copy(), nil
}
