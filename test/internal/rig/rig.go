// Package rig judges the agent from outside. It builds networks, runs the real
// binary, and times real packets. It shares no code with the agent.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// StrictVariable turns every skip into a failure, and turns the slow tests on.
	StrictVariable = "EVENPING_TEST_ALL"
	// BinaryVariable names the evenping under test. Without it, one is built.
	BinaryVariable = "EVENPING_TEST_BINARY"
	// GuestVariable is set inside a VM whose clock counts instructions.
	GuestVariable = "EVENPING_TEST_GUEST"

	isolatedVariable = "EVENPING_TEST_ISOLATED"
)

// T is the part of a test that the rig uses. The lab's experiments have one too.
type T interface {
	Helper()
	Cleanup(func())
	Context() context.Context
	TempDir() string
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	Failed() bool
}

// Guest reports whether timing is exact, whatever the host is doing.
func Guest() bool { return os.Getenv(GuestVariable) != "" }

// Binary is the path of the evenping under test.
func Binary() string { return os.Getenv(BinaryVariable) }

// Runner is a testing.M, or a program that stands in for one.
type Runner interface{ Run() int }

// Main runs the program again in network and mount namespaces of its own,
// so that not even a mistake can reach the machine's interfaces.
func Main(m Runner) int {
	if os.Getenv(isolatedVariable) != "" {
		if err := mountPrivately(); err != nil {
			fmt.Fprintln(os.Stderr, "preparing the mounts:", err)
			return 1
		}
		return m.Run()
	}
	if os.Geteuid() != 0 {
		return m.Run()
	}
	dir, err := stageBinary()
	defer os.RemoveAll(dir)
	if err != nil {
		fmt.Fprintln(os.Stderr, "preparing evenping:", err)
		return 1
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS,
		Pdeathsig:    syscall.SIGTERM,
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C reaches the child too, which may need a moment
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "making namespaces:", err)
		return m.Run()
	}
	return cmd.ProcessState.ExitCode()
}

// mountPrivately gives the tests a bpffs, and a TUN device that is open to all as udev would make it.
func mountPrivately() error {
	return errors.Join(
		syscall.Mount("bpf", "/sys/fs/bpf", "bpf", 0, "mode=0755"),
		syscall.Mount("none", "/dev/net", "tmpfs", 0, "mode=0755"),
		syscall.Mknod("/dev/net/tun", syscall.S_IFCHR, int(unix.Mkdev(10, 200))),
		os.Chmod("/dev/net/tun", 0o666),
	)
}

// stageBinary puts the binary where unprivileged users can run it too.
func stageBinary() (dir string, err error) {
	dir, err = os.MkdirTemp("", "evenping-test-")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "evenping")
	if Binary() == "" {
		err = build(path)
	} else {
		err = CopyFile(Binary(), path)
	}
	return dir, errors.Join(err, os.Chmod(dir, 0o755), os.Chmod(path, 0o755), os.Setenv(BinaryVariable, path))
}

// CopyFile makes an executable copy, and the directories that lead to it.
func CopyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, data, 0o755))
}

func build(path string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-o", path, "evenping/cmd/evenping")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// Need skips a test that lacks root or one of the programs. Under `make test` it fails it.
func Need(t T, programs ...string) {
	t.Helper()
	lacks := t.Skipf
	if os.Getenv(StrictVariable) != "" {
		lacks = t.Fatalf
	}
	if os.Getenv(isolatedVariable) == "" {
		lacks("needs root, to make namespaces")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			lacks("needs %s", program)
		}
	}
}

// NeedSlow is Need for tests that a plain `go test` leaves to the Makefile.
func NeedSlow(t T, programs ...string) {
	t.Helper()
	if os.Getenv(StrictVariable) == "" {
		t.Skipf("run by `make test-all`")
	}
	Need(t, programs...)
}

// Eventually waits until check returns nil, and fails with its last error.
func Eventually(t T, timeout time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", timeout, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Allow is the time to wait for something that must happen within d. Only a guest's clock can hold the agent to d.
func Allow(d time.Duration) time.Duration {
	if Guest() {
		return d
	}
	return 2 * d
}

// Must fails the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
