package test

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// startDemo gives the demo nothing but its own binary, and a temporary directory to watch.
func startDemo(t *testing.T) (demo *rig.Process, wantCleanHost func()) {
	t.Helper()
	host := rig.NewHost(t)
	dir := t.TempDir()
	before := host.Run("ip link show")
	cmd := exec.Command(rig.Binary(), "demo")
	cmd.Env = []string{"PATH=", "TMPDIR=" + dir}
	return host.Start(cmd), func() {
		t.Helper()
		if left, _ := os.ReadDir(dir); len(left) > 0 || host.Run("ip link show") != before {
			t.Errorf("the demo left %v, or changed the host's devices", left)
		}
	}
}

func TestTheDemoEqualizes(t *testing.T) {
	parallel(t)
	demo, wantCleanHost := startDemo(t)
	code := demo.Wait()
	spreads := regexp.MustCompile(`spread +([\d.]+) ms`).FindAllStringSubmatch(demo.Output(), -1)
	if code != 0 || len(spreads) != 2 {
		t.Fatalf("exit code %d:\n%s", code, demo.Output())
	}
	before, _ := strconv.ParseFloat(spreads[0][1], 64)
	after, _ := strconv.ParseFloat(spreads[1][1], 64)
	if before < 70 || after > 10 {
		t.Error(demo.Output())
	}
	wantCleanHost()
}

func TestTheDemoCleansUpWhenInterrupted(t *testing.T) {
	parallel(t)
	demo, wantCleanHost := startDemo(t)
	rig.Eventually(t, 20*time.Second, func() error {
		if !strings.Contains(demo.Output(), "The agent is running") {
			return errors.New(demo.Output())
		}
		return nil
	})
	demo.Signal(syscall.SIGINT)
	demo.Wait()
	wantText(t, demo.Output(), "Interrupted")
	wantCleanHost()
}
