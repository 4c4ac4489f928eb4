// Package bpf has the C programs, and what `make generate` makes of them: the compiled object,
// and Go forms of their types, constants and names, each with the prefix C.
package bpf

import (
	"sync"

	"github.com/cilium/ebpf"
)

//go:generate ./generate

// Parsing the object takes over ten times as long as copying the result.
var parsed = sync.OnceValues(LoadC)

// NewSpec describes the programs and maps.
func NewSpec() (*ebpf.CollectionSpec, error) {
	spec, err := parsed()
	if err != nil {
		return nil, err
	}
	return spec.Copy(), nil
}
