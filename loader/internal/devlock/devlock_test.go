package devlock

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"evenping/bpf/bpftest"
	"evenping/test/isolate"
)

var must = bpftest.Must

func wantHeld(t *testing.T, ifindex int, want bool) {
	t.Helper()
	if IsHeld(ifindex) != want {
		t.Errorf("interface %d: IsHeld is %t", ifindex, !want)
	}
	lock, err := Acquire(ifindex)
	if err == nil {
		must(t, lock.Release())
	}
	if want && !errors.Is(err, ErrHeld) || !want && err != nil {
		t.Errorf("interface %d: Acquire returned %v", ifindex, err)
	}
}

func TestALockKeepsOthersOffOneInterfaceUntilItIsReleased(t *testing.T) {
	isolate.Network(t)
	lock, err := Acquire(12)
	must(t, err)
	wantHeld(t, 12, true)
	wantHeld(t, 1, false) // its name is the start of the other's
	wantHeld(t, 123, false)

	t.Run("another namespace has its own interfaces", func(t *testing.T) {
		isolate.Network(t)
		wantHeld(t, 12, false)
	})

	must(t, lock.Release())
	wantHeld(t, 12, false) // the refused attempt has left nothing either
}

func TestARunningAgentOfTheFirstReleaseHoldsTheLock(t *testing.T) {
	isolate.Network(t)
	released, err := net.ListenPacket("unixgram", "@evenping/7")
	must(t, err)
	if _, err := datagramOwner("@evenping/7"); err != nil {
		// This kernel lacks unix_diag, so the owner is looked for among the processes.
		runAsEvenping(t)
	}
	wantHeld(t, 7, true)
	must(t, released.Close())
	wantHeld(t, 7, false)
}

// runAsEvenping starts a process with this one's privilege and the agent's name.
func runAsEvenping(t *testing.T) {
	sleep, err := exec.LookPath("sleep")
	must(t, err)
	link := filepath.Join(t.TempDir(), "evenping")
	must(t, os.Symlink(sleep, link))
	cmd := exec.CommandContext(t.Context(), link, "60")
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
}

// failingOnce is a listener whose process is out of descriptors for a moment.
type failingOnce struct {
	net.Listener
	failed bool
}

func (l *failingOnce) Accept() (net.Conn, error) {
	if !l.failed {
		l.failed = true
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func TestTheLockGoesOnAcceptingAfterAnErrorAndStopsWhenClosed(t *testing.T) {
	isolate.Network(t)
	listener, err := net.Listen("unix", "@evenping/7/test")
	must(t, err)
	stopped := make(chan struct{})
	go func() {
		hangUpOnAll(&failingOnce{Listener: listener})
		close(stopped)
	}()

	conn, err := net.Dial("unix", "@evenping/7/test")
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(10*time.Second)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the caller was not hung up on: %v", err)
	}

	must(t, listener.Close())
	select {
	case <-stopped:
	case <-time.After(10 * time.Second):
		t.Error("it is still accepting")
	}
}
