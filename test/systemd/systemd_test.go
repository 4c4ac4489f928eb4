// Package systemd tests the Debian package: its scripts in a chroot, and its unit in QEMU under Debian 12's systemd.
package systemd

import (
	"maps"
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

const debianTar = "../../.cache/debian-12.tar"

// packages maps paths in the guest to what `make test-package` builds: the released commit as
// version 0, and this one as versions 1 and 2.
var packages = map[string]string{
	"/test/released.deb": "../../bin/evenping_0_amd64.deb",
	"/test/1.deb":        "../../bin/evenping_1_amd64.deb",
	"/test/2.deb":        "../../bin/evenping_2_amd64.deb",
}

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
	rig.NewHost(t).Run("tar -cf " + source + " -C ../.. bin/evenping packaging docs README.md CONTRIBUTING.md LICENSE")

	files := map[string]string{
		"/boot":              "boot",
		"/debian.tar":        debianTar,
		"/test/systemd.test": "../../bin/systemd.test",
		"/test/source.tar":   source,
	}
	maps.Copy(files, packages)
	cmd, err := vm.Guest{
		KernelDir:  "../../.cache/kernels/6.1",
		KernelArgs: kernelArgs,
		Programs:   []string{"tar", "rm", "cp", "chroot"},
		Files:      files,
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
