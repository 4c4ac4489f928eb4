// Package lab lets experiments use the tests' rig, and keeps their results.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"evenping/test/internal/rig"
)

// Do runs f as a test would be run, and returns its failures. When ctx ends first,
// it cleans up at once, which ends f's processes and namespaces.
func Do(ctx context.Context, log io.Writer, f func(t rig.T)) error {
	inner, cancel := context.WithCancel(ctx)
	r := &run{ctx: inner, log: log}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		f(r)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
	cancel()
	r.cleanUp()

	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return r.err
}

// run is the rig.T of an experiment.
type run struct {
	ctx context.Context
	log io.Writer

	mu       sync.Mutex
	err      error
	cleanups []func()
}

// cleanUp runs the cleanups in reverse order, including any that are added meanwhile.
func (r *run) cleanUp() {
	for {
		r.mu.Lock()
		last := len(r.cleanups) - 1
		if last < 0 {
			r.mu.Unlock()
			return
		}
		f := r.cleanups[last]
		r.cleanups = r.cleanups[:last]
		r.mu.Unlock()

		// Fatal ends the goroutine that calls it, so each cleanup gets its own.
		var done sync.WaitGroup
		done.Go(f)
		done.Wait()
	}
}

func (r *run) Cleanup(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanups = append(r.cleanups, f)
}

func (r *run) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = errors.Join(r.err, fmt.Errorf(format, args...))
}

func (r *run) Failed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err != nil
}

func (r *run) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func (r *run) TempDir() string {
	dir, err := os.MkdirTemp("", "evenping-lab-")
	rig.Must(r, err)
	r.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func (r *run) Helper()                          {}
func (r *run) Context() context.Context         { return r.ctx }
func (r *run) Logf(format string, args ...any)  { fmt.Fprintf(r.log, format+"\n", args...) }
func (r *run) Fatal(args ...any)                { r.Fatalf("%s", fmt.Sprint(args...)) }
func (r *run) Skipf(format string, args ...any) { r.Fatalf(format, args...) }
