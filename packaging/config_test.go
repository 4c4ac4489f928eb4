package packaging

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"evenping/internal/config"
)

// An admin removes the # from one line, or from one block, and adds a server of their own at the end.
func TestEachExampleLoadsByItself(t *testing.T) {
	const ownServer = "\n[[server]]\ngame = \"quake3\"\nrcon = \"127.0.0.1:28000\"\npassword_file = \"own.pass\"\n"
	shipped := strings.ReplaceAll(read(t, "evenping.toml"), `"evenping"`, `"root"`) // a group that exists
	examples := regexp.MustCompile(`(?m)^#\[.*\n(#\w.*\n)+|^#\w.*\n`).FindAllStringIndex(shipped, -1)
	if len(examples) < 20 {
		t.Fatalf("only %d examples are found", len(examples))
	}
	path := filepath.Join(t.TempDir(), "evenping.toml")
	for _, at := range examples {
		example := strings.ReplaceAll(shipped[at[0]:at[1]], "#", "")
		must(t, os.WriteFile(path, []byte(shipped[:at[0]]+example+shipped[at[1]:]+ownServer), 0o600))
		c, err := config.Load(path)
		if err != nil || len(c.Warnings) > 0 {
			t.Fatalf("%s%v %v", example, err, c.Warnings)
		}
		if own := c.Servers[len(c.Servers)-1]; own.Announce != (example == "announce = true\n") {
			t.Errorf("%sgives the admin's server %+v", example, own.Tuning)
		}
	}
}
