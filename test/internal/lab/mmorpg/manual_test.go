package mmorpg

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"evenping/test/internal/rig"
)

// A finished run is resumed without a guest, and the plan has no kernel to boot one.
func TestTheManualHasTheTablesOfItsData(t *testing.T) {
	dir := t.TempDir()
	rig.Must(t, rig.CopyFile("../../../../docs/measurements/tcp-games/trials.csv", filepath.Join(dir, "trials.csv")))
	manual, err := os.ReadFile("../../../../docs/measurements/tcp-games.md")
	rig.Must(t, err)

	for _, study := range []string{"bulk", "udp", "rtt", "population", "equalize"} {
		plan := Plan{Studies: []string{study}, Seed: 1, Repeats: 5, Seconds: 10, Dir: dir}
		var out strings.Builder
		rig.Must(t, plan.Run(t.Context(), &out, io.Discard))
		_, table, found := strings.Cut(out.String(), "\n|")
		if !found || !strings.Contains(string(manual), table) {
			t.Errorf("docs/measurements/tcp-games.md lacks this table:\n%s", &out)
		}
		if _, err := os.Stat(filepath.Join(dir, study+".svg")); err != nil {
			t.Error(err)
		}
		plan.Seed++
		if err := plan.Run(t.Context(), io.Discard, io.Discard); err == nil {
			t.Errorf("%s: another seed's trials were taken as done", study)
		}
	}
}
