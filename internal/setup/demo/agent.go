package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"evenping/api"
)

// agent is `evenping run`, in the server's namespace.
type agent struct {
	cmd    *exec.Cmd
	client api.Client
	log    bytes.Buffer
	exited chan struct{}
	err    error // once exited
}

func startAgent(n *network, executable string) (*agent, error) {
	dir, err := os.MkdirTemp("", "evenping-demo-")
	if err != nil {
		return nil, err
	}
	a := &agent{client: api.Client{Socket: filepath.Join(dir, "control.sock")}, exited: make(chan struct{})}
	a.cmd = exec.Command(executable, "run", "--interface", device, "--socket", a.client.Socket,
		"--name", serverName, "--game", "udp", "--game-port", fmt.Sprint(serverAddr.Port()),
		"--roster", "push", "--ping-source", "push")
	a.cmd.Stderr = &a.log
	// Ctrl-C is ours to pass on, and the agent must not outlive us.
	a.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if err := n.server.do(a.cmd.Start); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the agent: %w", err), os.RemoveAll(dir))
	}
	go func() {
		a.err = errors.Join(a.cmd.Wait(), os.RemoveAll(dir))
		close(a.exited)
	}()
	return a, nil
}

// device waits until the agent has attached.
func (a *agent) device(ctx context.Context) (api.Device, error) {
	for {
		if status, err := a.client.Status(ctx); err == nil {
			return status.Devices[0], nil
		}
		select {
		case <-a.exited:
			return api.Device{}, errors.New("the agent has ended")
		case <-ctx.Done():
			return api.Device{}, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// pushRosters does the work of a game's plugin, until the agent ends.
func (a *agent) pushRosters(ctx context.Context, s *server) {
	for {
		_, _ = a.client.PushRoster(ctx, serverName, s.roster()) // the next push replaces one that fails
		select {
		case <-a.exited:
			return
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (a *agent) stop() error {
	_ = a.cmd.Process.Signal(syscall.SIGTERM) // it may have ended already
	<-a.exited
	// Killed by that signal, it had not got as far as changing anything.
	status, _ := a.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if a.err != nil && status.Signal() != syscall.SIGTERM {
		return fmt.Errorf("the agent failed (%w):\n%s", a.err, bytes.TrimSpace(a.log.Bytes()))
	}
	return nil
}
