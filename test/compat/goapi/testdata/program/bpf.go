package main

import (
	"github.com/cilium/ebpf"

	"evenping/bpf"
)

func _() {
	function[func() (*ebpf.CollectionSpec, error)](bpf.Spec)
}
