// Package bpftest has what tests of real BPF maps and programs share.
package bpftest

import (
	"os"
	"testing"

	"github.com/cilium/ebpf"

	"evenping/bpf"
)

// NeedRoot skips a test that cannot make maps. Under `make test` it fails it.
func NeedRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() == 0 {
		return
	}
	if os.Getenv("EVENPING_TEST_ALL") != "" {
		t.Fatal("needs root, to make BPF maps")
	}
	t.Skip("needs root, to make BPF maps")
}

// Must fails the test on an error.
func Must(t interface {
	Helper()
	Fatal(...any)
}, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Spec returns the compiled programs.
func Spec(t *testing.T) *ebpf.CollectionSpec {
	t.Helper()
	spec, err := bpf.LoadC()
	Must(t, err)
	return spec
}
