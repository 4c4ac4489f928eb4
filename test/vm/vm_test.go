package vm_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/internal/vm"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// Emulation is slow, so tests that are about the agent rather than the kernel run on one kernel only.
var skipped = map[string]string{
	"6.1": "TenThousand|FullDisk|FullMap|RconOutage|GameServer|Routed|Proxy|KeepsGoing|Lapsed|NextAgent|Reload|Socket|Stuck|" +
		"Refusals|Policies|Referees|RconAlone|DryRun|ManualLag",
	"6.12": "DeadServers|Doctor|Demo|OtherEngines|ControlsAndLags|Leftovers|Admins|RemovedFilters|ReCreated|RelayIsMade|Stacked",
}

var (
	goodNews = regexp.MustCompile(`(?m)^(=== RUN| *--- PASS|.*measured: ).*\n`)
	badNews  = regexp.MustCompile(`--- (?:FAIL|SKIP): (\S+)`)
)

// TestGuests runs package test inside each kernel. GUEST_RUN narrows it, as -run does.
func TestGuests(t *testing.T) {
	rig.NeedSlow(t, vm.HostPrograms...)
	tests := os.Getenv("EVENPING_TEST_GUEST_BINARY")
	if tests == "" {
		t.Fatal("run this with `make test-vm`, which builds the guest's tests")
	}

	guests := t
	for _, kernel := range vm.Kernels {
		t.Run(kernel, func(t *testing.T) {
			t.Parallel()
			run, skip := os.Getenv("GUEST_RUN"), ""
			if run == "" {
				skip = skipped[kernel]
			}
			cmd, err := vm.Guest{
				KernelDir: filepath.Join("../../.cache/kernels", kernel),
				Files:     map[string]string{"/bin/evenping": rig.Binary(), "/bin/tests": tests},
				Script: "export " + rig.StrictVariable + "=1 " + rig.GuestVariable + "=1 " + rig.BinaryVariable + "=/bin/evenping\n" +
					"tests -test.v -test.timeout 1h -test.run '" + run + "' -test.skip '" + skip + "'",
			}.Command(t.TempDir())
			rig.Must(t, err)
			qemu := rig.NewHost(t).Start(cmd)
			defer time.AfterFunc(25*time.Minute, func() { qemu.Signal(syscall.SIGKILL) }).Stop()
			qemu.Wait()

			console := strings.ReplaceAll(qemu.Output(), "\r", "")
			passed := strings.Count(console, "--- PASS")
			if !vm.Passed(console) || passed == 0 || strings.Contains(console, "--- SKIP") {
				// Last, where the other guest's output cannot bury it.
				guests.Cleanup(func() { guests.Logf("on Linux %s:\n%s", kernel, goodNews.ReplaceAllString(console, "")) })
				for _, m := range badNews.FindAllStringSubmatch(console, -1) {
					t.Run(m[1], (*testing.T).Fail)
				}
				t.FailNow()
			}
			for _, m := range regexp.MustCompile(`=== RUN +(\S+)\n((?:.*measured: .*\n)+)`).FindAllStringSubmatch(console, -1) {
				t.Logf("%s\n%s", m[1], m[2])
			}
			t.Logf("%d tests passed on Linux %s", passed, kernel)
		})
	}
}
