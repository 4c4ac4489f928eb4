package rig

import (
	"bytes"
	"os/exec"
	"sync"
	"syscall"
)

// Process is a child that is killed when the test ends, or dies with it.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Start starts a process in the namespace.
func (h *Host) Start(cmd *exec.Cmd) *Process {
	h.t.Helper()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout = p
	cmd.Stderr = p
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	h.Do(cmd.Start)
	go func() {
		_ = cmd.Wait() // Process.Wait has the exit code
		close(p.exited)
	}()
	h.t.Cleanup(p.Kill)
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(data)
}

// Output is all that the process has written so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Pid is its process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal does nothing if the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the process at once, and waits for that.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }
