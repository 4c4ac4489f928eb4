package setup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxConfigSize = 1 << 20

// owner sees files as a server's process does.
type owner struct {
	home, workingDir string
	root             *os.File
}

// asOwner calls f with no more rights than a process's user. That user chooses which files are read,
// and could otherwise have root fetch another user's password, and the agent send it to their port.
func asOwner(p procfs.Proc, f func(owner) error) error {
	// In this order, a process that has taken over the id in between lends its rights to nothing of its own.
	root, errRoot := os.Open(fmt.Sprintf("/proc/%d/root", p.PID))
	workingDir, errDir := p.Cwd()
	environment, errEnvironment := p.Environ()
	user, errUser := credentialsOf(p)
	defer root.Close()
	if err := errors.Join(errRoot, errDir, errEnvironment, errUser); err != nil {
		return err
	}
	o := owner{workingDir: workingDir, root: root}
	for _, variable := range environment {
		if home, ok := strings.CutPrefix(variable, "HOME="); ok {
			o.home = home
		}
	}

	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread ends with its changed rights
		err := user.assume()
		if err == nil {
			err = f(o)
		}
		done <- err
	}()
	return <-done
}

type credentials struct {
	uid, gid uintptr
	groups   []int
}

func credentialsOf(p procfs.Proc) (credentials, error) {
	status, err := p.NewStatus()
	if err != nil {
		return credentials{}, err
	}
	// The real ids, since any user can start a program that is set-uid.
	c := credentials{uid: uintptr(status.UIDs[0]), gid: uintptr(status.GIDs[0])}

	// Package procfs leaves the groups out.
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID))
	if err != nil {
		return credentials{}, err
	}
	_, rest, _ := strings.Cut(string(text), "\nGroups:")
	groups, _, _ := strings.Cut(rest, "\n")
	for field := range strings.FieldsSeq(groups) {
		group, err := strconv.Atoi(field)
		if err != nil {
			return credentials{}, err
		}
		c.groups = append(c.groups, group)
	}
	return c, nil
}

// assume changes the calling thread alone. The usual functions for ids would change every thread.
func (c credentials) assume() error {
	if os.Geteuid() != 0 {
		return nil // only the caller's own processes are seen
	}
	if err := unix.Setgroups(c.groups); err != nil {
		return fmt.Errorf("taking the server's groups: %w", err)
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESGID, c.gid, c.gid, c.gid); errno != 0 {
		return fmt.Errorf("taking the server's group: %w", errno)
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, c.uid, c.uid, c.uid); errno != 0 {
		return fmt.Errorf("taking the server's user: %w", errno)
	}
	return nil
}

// read returns the text of a plain file. No path or link leads out of the process's own root.
func (o owner) read(path string) (string, error) {
	fd, err := unix.Openat2(int(o.root.Fd()), path, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS,
	})
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxConfigSize {
		return "", fmt.Errorf("%s is not a plain file of up to 1 MiB", path)
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, maxConfigSize), unicode.BOMOverride(transform.Nop)))
	return string(text), err
}
