package docs

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const architecture = "dev/architecture.md"

func TestTheArchitecturePageShowsTheRealCycle(t *testing.T) {
	shown := regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(read(t, architecture))
	if shown == nil || !strings.Contains(readCode(t, "internal/server"), shown[1]) {
		t.Errorf("copy Server.Cycle from internal/server/cycle.go to %s", architecture)
	}
}

// tableRows gives each path in the page's table of packages the number of its row.
func tableRows(t *testing.T) map[string]int {
	t.Helper()
	rows := map[string]int{}
	for row, cells := range regexp.MustCompile("(?m)^\\| (`[^|]*`) \\|").FindAllStringSubmatch(read(t, architecture), -1) {
		for path := range strings.SplitSeq(cells[1], ", ") {
			rows[strings.Trim(path, "`")] = row
		}
	}
	return rows
}

func TestImportsPointDownTheTableOfPackages(t *testing.T) {
	rows := tableRows(t)
	listedAs := func(path string) string {
		for listed := range rows {
			if strings.HasPrefix(path+"/", listed+"/") {
				return listed
			}
		}
		return ""
	}
	check := func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		path := strings.TrimPrefix(dir, "../")
		pkg, _ := build.ImportDir(dir, 0) // a folder without Go files has no imports
		from := listedAs(path)
		for _, imported := range pkg.Imports {
			imported, ours := strings.CutPrefix(imported, "evenping/")
			to := listedAs(imported)
			if ours && (from == "" || to != from && rows[to] <= rows[from]) {
				t.Errorf("%s imports %s, which is not below it in %s", path, imported, architecture)
			}
		}
		return nil
	}
	for _, top := range []string{"api", "balancer", "bpf", "internal", "loader", "rcon"} {
		if err := filepath.WalkDir("../"+top, check); err != nil {
			t.Fatal(err)
		}
	}
}
