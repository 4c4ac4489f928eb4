// Package packaging holds what is installed beside the binary.
package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"evenping/internal/config"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// shell runs a script in dir, with the repository as $1.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	repository, err := filepath.Abs("..")
	must(t, err)
	cmd := exec.Command("sh", "-ec", script, "sh", repository)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestTheAnnotatedConfigLoadsAndHasEveryKey(t *testing.T) {
	if c, err := config.Load("evenping.toml"); err != nil || len(c.Servers) > 0 {
		t.Errorf("as installed: %d servers, %v", len(c.Servers), err)
	}

	dir := t.TempDir()
	text := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(read(t, "evenping.toml"), "$1")
	text = strings.NewReplacer("/etc/evenping", dir, `"evenping"`, `"root"`).Replace(text) // a group that exists
	for _, path := range regexp.MustCompile(`/.*\.pass`).FindAllString(text, -1) {
		must(t, os.WriteFile(path, []byte("secret"), 0o600))
	}
	must(t, os.WriteFile(dir+"/all.toml", []byte(text), 0o600))
	if c, err := config.Load(dir + "/all.toml"); err != nil || len(c.Servers) == 0 || len(c.Warnings) > 0 {
		t.Errorf("with every example: %d servers, %v, %v", len(c.Servers), c.Warnings, err)
	}

	source := shell(t, ".", `cat "$1"/internal/config/*.go`)
	keys := regexp.MustCompile(`\bset\(\w+, "(\w+)"`).FindAllStringSubmatch(source, -1)
	if len(keys) == 0 {
		t.Error("no key is found in package config")
	}
	for _, key := range keys {
		if !strings.Contains(text, "\n"+key[1]+" = ") {
			t.Errorf("evenping.toml lacks an example of %s", key[1])
		}
	}
}

// A copy of the repository gets a stand-in for the binary, which prints its arguments.
func TestInstallKeepsAConfigAndRemovalLeavesNothingElse(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `mkdir bin; cp -r "$1/packaging" "$1/docs" "$1/README.md" "$1/CONTRIBUTING.md" "$1/LICENSE" .
		printf '#!/bin/sh\necho "$@"\n' >bin/evenping; chmod +x bin/evenping`)
	for _, test := range []struct{ variables, root, prefix, etc string }{
		{"DESTDIR='" + dir + "/a b' PREFIX=/usr", dir + "/a b", "/usr", "/etc"},
		{"DESTDIR= PREFIX=" + dir + "/opt", "", dir + "/opt", dir + "/opt/etc"},
	} {
		install := "umask 077; SYSCONFDIR= " + test.variables + " packaging/install"
		configFile := test.etc + "/evenping/evenping.toml"
		installed := test.root + test.prefix

		shell(t, dir, install)
		unit := read(t, installed+"/lib/systemd/system/evenping.service")
		wantStart := "ExecStart=" + test.prefix + "/bin/evenping run --config " + configFile
		if !strings.Contains(unit, wantStart) || strings.Contains(unit, "DIR@") {
			t.Errorf("%s:\n%s", install, unit)
		}
		if unreadable := shell(t, installed, "find . ! -perm -o=r"); unreadable != "" {
			t.Errorf("%s: users cannot read %s", install, unreadable)
		}
		if read(t, test.root+configFile) != read(t, "evenping.toml") {
			t.Errorf("%s: the installed config differs", install)
		}

		must(t, os.WriteFile(test.root+configFile, []byte("mine"), 0o600))
		shell(t, dir, install+"; "+install+" remove")
		if left := shell(t, installed, "find . -name '*evenping*' ! -path './etc/*'"); left != "" {
			t.Errorf("%s: this is left: %s", install, left)
		}
		if read(t, test.root+configFile) != "mine" {
			t.Errorf("%s: the admin's config has changed", install)
		}
	}
}

func TestVersionsFollowTheHistory(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	got := shell(t, t.TempDir(), `version=$1/packaging/deb/version
		export GIT_CONFIG_GLOBAL=/dev/null GIT_CEILING_DIRECTORIES="${PWD%/*}"
		commit() { git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m a; }
		"$version"; git init -q -b main; commit; "$version"
		git tag v1.2.0-rc1; "$version"; commit; git tag v1.2.0; "$version"; commit; "$version"`)
	if !regexp.MustCompile(`^0\.0\.0\n0\.0\.0\+1\.g\w+\n1\.2\.0~rc1\n1\.2\.0\n1\.2\.0\+1\.g\w+$`).MatchString(got) {
		t.Error(got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
