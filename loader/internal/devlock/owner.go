package devlock

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"evenping/loader/internal/capability"
)

// listenerIsAgent reports whether the process that listens on a name could be an agent.
func listenerIsAgent(name string) bool {
	listener, err := listenerOf(name)
	if err != nil {
		return false
	}
	if isTrustedUser(listener.Uid) {
		return true
	}
	// The user must match too, since the process id may have been given to another by now.
	p, ok := readPrivileged(int(listener.Pid))
	return ok && p.uid == listener.Uid
}

// listenerOf returns who listens on a name. It never waits, and works for a process that is stopped.
func listenerOf(name string) (*unix.Ucred, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: name}); err != nil {
		return nil, err
	}
	return unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
}

// isTrustedUser is true of root and of our own user, who could end this process in any case.
func isTrustedUser(uid uint32) bool {
	return uid == 0 || int(uid) == os.Geteuid()
}

// process is one that has an agent's capabilities.
type process struct {
	name string
	uid  uint32 // the effective one
}

// readPrivileged returns false unless the process has an agent's capabilities on this host.
func readPrivileged(pid int) (process, bool) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return process{}, false
	}
	fields := map[string]string{}
	for line := range strings.Lines(string(status)) {
		key, value, _ := strings.Cut(line, ":")
		fields[key] = strings.TrimSpace(value)
	}

	capabilities, err := strconv.ParseUint(fields["CapEff"], 16, 64)
	if err != nil || len(capability.Missing(capabilities)) > 0 {
		return process{}, false
	}
	p := process{name: fields["Name"]}
	var realUID uint32
	if _, err := fmt.Sscan(fields["Uid"], &realUID, &p.uid); err != nil {
		return process{}, false
	}
	return p, inOurUserNamespace(pid)
}

// inOurUserNamespace matters because any user has all capabilities in a namespace of their own.
// Such a one maps only their own ids, and that map is public, unlike the namespace's number.
func inOurUserNamespace(pid int) bool {
	ours, err := os.ReadFile("/proc/self/uid_map")
	if errors.Is(err, os.ErrNotExist) {
		return true // this kernel has no user namespaces
	}
	theirs, theirErr := os.ReadFile(fmt.Sprintf("/proc/%d/uid_map", pid))
	return err == nil && theirErr == nil && bytes.Equal(ours, theirs)
}
