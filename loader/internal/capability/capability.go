// Package capability checks for the privilege that an agent needs.
package capability

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// Check names the capabilities that this thread lacks for fq.
func Check() error {
	if missing := Missing(effective()); len(missing) > 0 {
		return fmt.Errorf("not enough privilege: run as root, or grant %s", strings.Join(missing, " and "))
	}
	return nil
}

// Missing names the capabilities that an agent needs, and that are not in the bit mask.
func Missing(mask uint64) []string {
	var missing []string
	if mask&(1<<unix.CAP_BPF|1<<unix.CAP_SYS_ADMIN) == 0 {
		missing = append(missing, "CAP_BPF")
	}
	if mask&(1<<unix.CAP_NET_ADMIN) == 0 {
		missing = append(missing, "CAP_NET_ADMIN")
	}
	return missing
}

func effective() uint64 {
	var halves [2]unix.CapUserData
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	if err := unix.Capget(&header, &halves[0]); err != nil {
		return 0
	}
	return uint64(halves[1].Effective)<<32 | uint64(halves[0].Effective)
}
