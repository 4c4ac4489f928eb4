// Package isolate gives a package's own tests a network to change.
package isolate

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Network moves the test's goroutine to a new network namespace, which ends with it. Subtests and other
// goroutines are not in it. Without root it skips the test, or under `make test` fails it.
func Network(t *testing.T) {
	t.Helper()
	runtime.LockOSThread() // never unlocked, so that no other goroutine gets this thread
	err := unix.Unshare(unix.CLONE_NEWNET)
	if errors.Is(err, unix.EPERM) && os.Getenv("EVENPING_TEST_ALL") == "" {
		t.Skip("needs root, to make a network namespace")
	}
	if err != nil {
		t.Fatalf("making a network namespace: %v", err)
	}
	// Then no device sends packets of its own.
	err = os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
}

// Veth is Network with a pair of devices, both up.
func Veth(t *testing.T) (near, far netlink.Link) {
	t.Helper()
	Network(t)
	pair := netlink.NewVeth(netlink.NewLinkAttrs())
	pair.Name = "near"
	pair.PeerName = "far"
	pair.NumTxQueues = 1
	if err := netlink.LinkAdd(pair); err != nil {
		t.Fatal(err)
	}
	near, nearErr := netlink.LinkByName(pair.Name)
	far, farErr := netlink.LinkByName(pair.PeerName)
	if err := errors.Join(nearErr, farErr); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(netlink.LinkSetUp(near), netlink.LinkSetUp(far)); err != nil {
		t.Fatal(err)
	}
	return near, far
}
