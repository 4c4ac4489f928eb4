// Package bpfobj is what `make generate` makes of the C in bpf/: the compiled programs, and Go forms of their
// types, constants and names, each with the prefix C. It is internal so that these can change with the C.
package bpfobj
