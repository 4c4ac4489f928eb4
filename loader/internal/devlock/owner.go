package devlock

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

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

// datagramOwnerIsAgent has less to go by: the kernel names such a socket's user, but not its process.
func datagramOwnerIsAgent(s socket) bool {
	uid, err := ownerOf(s)
	if errors.Is(err, errNoSuchSocket) {
		return false
	}
	if err != nil {
		// Without unix_diag, any other running agent may be the owner.
		return slices.ContainsFunc(otherPrivileged(), func(p process) bool { return p.name == "evenping" })
	}
	return isTrustedUser(uid) || slices.ContainsFunc(otherPrivileged(), func(p process) bool { return p.uid == uid })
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

func otherPrivileged() []process {
	entries, _ := os.ReadDir("/proc") // a process that cannot be seen proves nothing
	var processes []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		if p, ok := readPrivileged(pid); ok {
			processes = append(processes, p)
		}
	}
	return processes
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
