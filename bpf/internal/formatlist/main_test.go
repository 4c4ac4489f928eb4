package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABadFormatFileIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ file, source, want string }{
		{"mine.h", "#define MINE_NUMBER 4\n", "number 4 is taken by ../../formats/tcp.h"},
		{"mine.h", "#define MINE_NUMBER 0\n", "number 0 is taken by opaque"},
		{"mine.h", "#define COD_NUMBER 9\n", "#define MINE_NUMBER n"},
		{"mine.h", "#define MINE_NUMBER 0x10\n", "decimal"},
		{"my-game.h", "", "C identifier"},
	} {
		path := filepath.Join(t.TempDir(), c.file)
		if err := os.WriteFile(path, []byte(c.source), 0o644); err != nil {
			t.Fatal(err)
		}
		_, err := readFormats([]string{"../../formats/tcp.h", path})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %q: got %v, want %q", c.file, c.source, err, c.want)
		}
	}
}
