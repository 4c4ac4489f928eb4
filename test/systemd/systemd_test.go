// Package systemd tests the package and its unit in QEMU, under Debian 12's own systemd.
package systemd

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/internal/vm"
)

const kernelArgs = "rdinit=/boot systemd.unit=test.service systemd.show_status=no " +
	"systemd.mask=getty.target systemd.mask=systemd-udev-trigger.service " + vm.FastKernelArgs

func TestMain(m *testing.M) {
	if rig.Guest() {
		os.Exit(m.Run())
	}
	os.Exit(rig.Main(m))
}

// TestPackage boots the guest, in which TestInGuest then runs.
func TestPackage(t *testing.T) {
	rig.NeedSlow(t, vm.HostPrograms...)
	source := filepath.Join(t.TempDir(), "source.tar")
	rig.NewHost(t).Run("tar -cf " + source + " -C ../.. bin/evenping packaging docs README.md LICENSE")

	cmd, err := vm.Guest{
		KernelDir:  "../../.cache/kernels/6.1",
		KernelArgs: kernelArgs,
		Programs:   []string{"tar", "rm", "cp", "chroot"},
		Files: map[string]string{
			"/boot":              "boot",
			"/debian.tar":        "../../.cache/debian-12.tar",
			"/test/systemd.test": "../../bin/systemd.test",
			"/test/1.deb":        "../../bin/evenping_1_amd64.deb",
			"/test/2.deb":        "../../bin/evenping_2_amd64.deb",
			"/test/source.tar":   source,
		},
	}.Command(t.TempDir())
	if err != nil {
		t.Fatalf("%v: run this with `make test-package`", err)
	}
	qemu := rig.NewHost(t).Start(cmd)
	timeout := time.AfterFunc(50*time.Minute, func() { qemu.Signal(syscall.SIGKILL) })
	defer timeout.Stop()

	shown := 0
	show := func() {
		n, _ := os.Stdout.WriteString(qemu.Output()[shown:])
		shown += n
	}
	stop := rig.Repeat(t, 1, show) // it takes minutes
	qemu.Wait()
	stop()
	show()
	if !vm.Passed(qemu.Output()) || !strings.Contains(qemu.Output(), "--- PASS: TestInGuest") {
		t.Error("the guest's test has not passed")
	}
}
