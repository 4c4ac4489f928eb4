package games

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evenping/test/internal/rig"
	"evenping/test/internal/vm"
)

// enterGuest runs the test again in a VM whose clock counts instructions, and reports whether this is that run.
// There, timing does not depend on the host's load, and idle time costs nothing. The programs are put in its /bin.
func enterGuest(t *testing.T, programs ...string) (inside bool) {
	t.Helper()
	if rig.Guest() {
		return true
	}
	rig.NeedSlow(t, vm.HostPrograms...)
	t.Parallel() // with other such guests, once the tests on a real clock have ended
	self, err := os.Executable()
	rig.Must(t, err)
	files := map[string]string{"/bin/evenping": rig.Binary(), "/bin/tests": self}
	if *recordings != "" && !filepath.IsAbs(*recordings) {
		t.Fatalf("-lines needs an absolute path, not %s", *recordings)
	}
	recorded, err := filepath.Glob(*recordings)
	rig.Must(t, err)
	for _, path := range recorded {
		files[path] = path
	}
	qemu, err := vm.Guest{
		KernelDir:  kernelDir,
		KernelArgs: vm.FastKernelArgs,
		Programs:   programs,
		Files:      files,
		Script: fmt.Sprintf("%s=1 %s=1 %s=/bin/evenping tests -test.v -test.run '^%s$/%s' %s",
			rig.StrictVariable, rig.GuestVariable, rig.BinaryVariable, t.Name(), subtestPattern(), guestFlags()),
	}.Command(t.TempDir())
	rig.Must(t, err)

	guest := rig.NewHost(t).Start(qemu)
	<-guest.Exited()
	console := strings.ReplaceAll(guest.Output(), "\r", "")
	t.Log("in the guest:\n" + console)
	if !vm.Passed(console) || !strings.Contains(console, "--- PASS: "+t.Name()+"/") {
		t.Error("the guest has failed, or has run no subtest")
	}
	return false
}

// guestFlags are those that choose what a test in a guest plays.
func guestFlags() string {
	return fmt.Sprintf("-match-length %s -every-line=%t -lines '%s'", *matchLength, *everyLine, *recordings)
}

// subtestPattern is what follows the first slash in -run.
func subtestPattern() string {
	_, pattern, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	return pattern
}
