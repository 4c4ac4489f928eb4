package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const copied = `interface = ["eth0", "eth1"]
metrics = 9464
[discovery.feed]
[defaults]
max_ping = 120
[[server]]
name = 'a "b" \c'
game = "quake3"
rcon = "127.0.0.1"
password_file = "duel.pass" # it is hunter2
policy = "teams"
teams = { "red team" = ["192.0.2.0/24"], blue = "2001:db8::/32" }
[[server]]
game = "tcp"
game_port = 8085
policy = "fraction"
fraction = 0.75
`

func loadFile(t *testing.T, path, text string) Config {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func saveCopy(t *testing.T, c Copy) (path string) {
	t.Helper()
	path = CopyPath(filepath.Join(t.TempDir(), "control.sock"))
	if err := c.Save(path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestACopyHasTheFilesSettingsAndNoneOfItsComments(t *testing.T) {
	file := filepath.Join(t.TempDir(), "evenping.toml")
	want := loadFile(t, file, copied)
	path := saveCopy(t, want.Copy.WithHostOf(want.Copy))
	got, err := LoadCopy(path, file)
	if diff := cmp.Diff(want, got, compare); diff != "" || err != nil {
		t.Error(err, diff)
	}

	text, _ := os.ReadFile(path)
	info, _ := os.Stat(path)
	if strings.Contains(string(text), "hunter2") || info.Mode().Perm() != 0o600 {
		t.Errorf("the copy has mode %v, and says:\n%s", info.Mode(), text)
	}
}

func TestACopyKeepsTheHostsKeysThatTheAgentStartedWith(t *testing.T) {
	file := filepath.Join(t.TempDir(), "evenping.toml")
	started := loadFile(t, file, copied)
	reloaded := loadFile(t, file, "interface = 'eht0'\npage = 80\n[[server]]\ngame = 'tcp'\ngame_port = 1")
	got, err := LoadCopy(saveCopy(t, reloaded.Copy.WithHostOf(started.Copy)), file)
	if err != nil || got.Differences(started.Host) != nil || len(got.Servers) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestACopyOfAnotherFileOrThatOthersCanWriteIsNotUsed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "evenping.toml")
	path := saveCopy(t, loadFile(t, file, copied).Copy)
	if _, err := LoadCopy(path, file+".other"); err == nil {
		t.Error("it is taken for another file")
	}
	if err := os.Chmod(path, 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadCopy(path, file); err == nil {
		t.Error("it is used although anyone can write it")
	}
}
