// Package bpf holds the compiled tc programs.
package bpf

import (
	"github.com/cilium/ebpf"

	"evenping/internal/bpfobj"
)

//go:generate ./generate

// Spec returns the programs and maps, ready to be configured and loaded.
func Spec() (*ebpf.CollectionSpec, error) {
	return bpfobj.LoadC()
}
