package systemd

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"evenping/test/internal/rig"
)

// fakeSystemctl stands in for a running systemd. It logs what would start or stop the service,
// and leaves the unit's enabled state to the real systemctl.
const fakeSystemctl = `#!/bin/sh
case " $* " in
*" is-active "*) test -e /run/active ;;
*" daemon-reload "* | *" reset-failed "*) ;;
*" reload "*) test ! -e /run/typo ;;
*" try-restart "*) [ ! -e /run/active ] || echo restart >>/actions ;;
*" restart "*) echo restart >>/actions ;;
*" start "*) echo start >>/actions ;;
*" stop "*) echo stop >>/actions && rm -f /run/active ;;
*) exec /usr/bin/systemctl.real --root=/ "$@" ;;
esac
`

const (
	forbidActions = `printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d; chmod +x /usr/sbin/policy-rc.d`
	enableAndRun  = "systemctl enable evenping; touch /run/active"

	installReleased = "dpkg -i /test/released.deb"
	installPresent  = "dpkg -i /test/1.deb"
	installNewer    = "dpkg -i /test/2.deb"
	remove          = "dpkg --remove evenping"
	purge           = "dpkg --purge evenping"
)

// TestMaintainerScripts runs Debian's own dpkg and helpers in a chroot, which takes seconds where a VM takes minutes.
func TestMaintainerScripts(t *testing.T) {
	rig.NeedSlow(t, "chroot", "tar")
	for _, test := range []struct {
		name    string
		steps   []string
		actions string
		enabled bool
	}{
		{"an install starts and enables nothing", []string{installPresent}, "", false},
		{"an upgrade restarts a running agent", []string{installPresent, enableAndRun, installNewer}, "restart", true},
		{"an upgrade from the release does too", []string{installReleased, enableAndRun, installPresent}, "restart", true},
		{
			"an upgrade leaves the agent running if it refuses the config file",
			[]string{installReleased, enableAndRun, "touch /run/typo", installPresent + " 2>&1 | grep WARNING"}, "", true,
		},
		{"an upgrade enables nothing", []string{installReleased, "touch /run/active", installPresent}, "restart", false},
		{"an upgrade starts nothing", []string{installPresent, "systemctl enable evenping", installNewer}, "", true},
		{"policy-rc.d forbids the restart", []string{installPresent, enableAndRun, forbidActions, installNewer}, "", true},
		{"policy-rc.d forbids the stop", []string{installPresent, enableAndRun, forbidActions, remove}, "", true},
		{"a removal does not disable", []string{installPresent, enableAndRun, remove, installPresent}, "stop", true},
		{"a purge disables", []string{installPresent, enableAndRun, purge}, "stop", false},
		{
			"a purge after an upgrade from the release disables",
			[]string{installReleased, enableAndRun, installPresent, purge}, "restart stop", false,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			root := newDebianRoot(t)
			for _, step := range test.steps {
				root.sh(step)
			}
			if actions := strings.Join(strings.Fields(root.sh("cat /actions")), " "); actions != test.actions {
				t.Errorf("systemd was asked to %q, want %q", actions, test.actions)
			}
			links := root.sh("find /etc/systemd/system -name evenping.service")
			if enabled := links != ""; enabled != test.enabled {
				t.Errorf("enabled is %t, want %t", enabled, test.enabled)
			}
		})
	}
}

// dpkg has no terminal here, so a question about the file would fail the upgrade.
func TestOnlyAFirstInstallWritesTheConfigFile(t *testing.T) {
	rig.NeedSlow(t, "chroot", "tar")
	const file = "/etc/evenping/evenping.toml"
	root := newDebianRoot(t)
	for _, script := range []string{
		installReleased + "; echo '# mine' >>" + file + "; cp " + file + " /mine",
		installPresent + "; cmp /mine " + file,
		installNewer + "; cmp /mine " + file,
		remove + "; " + installPresent + "; cmp /mine " + file,
		purge + "; test ! -e /etc/evenping",
		installPresent + "; grep '^path = ./var/log/evenping/' " + file,
		"rm " + file + "; " + installNewer + "; test ! -e " + file,
		purge + "; " + installPresent + "; " + purge + "; test ! -e /etc/evenping",
	} {
		root.sh(script)
	}
}

// debianRoot is an unpacked Debian with the packages under test in /test.
type debianRoot struct {
	t    *testing.T
	host *rig.Host
	dir  string
}

func newDebianRoot(t *testing.T) debianRoot {
	root := debianRoot{t: t, host: rig.NewHost(t), dir: t.TempDir()}
	root.host.Run("tar -xf " + debianTar + " -C " + root.dir)
	for inRoot, onHost := range packages {
		rig.Must(t, rig.CopyFile(onHost, filepath.Join(root.dir, inRoot)))
	}
	systemctl := filepath.Join(root.dir, "usr/bin/systemctl")
	rig.Must(t, os.Rename(systemctl, systemctl+".real"))
	rig.Must(t, os.WriteFile(systemctl, []byte(fakeSystemctl), 0o755))
	root.sh("mkdir -p /run/systemd/system; touch /actions; echo force-unsafe-io >>/etc/dpkg/dpkg.cfg")
	return root
}

// sh runs a script in the chroot, and expects success.
func (r debianRoot) sh(script string) string {
	r.t.Helper()
	cmd := exec.Command("chroot", r.dir, "sh", "-ec", script)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	process := r.host.Start(cmd)
	if code := process.Wait(); code != 0 {
		r.t.Fatalf("%s: exit %d: %s", script, code, process.Output())
	}
	return process.Output()
}

func TestLintianFindsNoError(t *testing.T) {
	rig.NeedSlow(t, "lintian")
	output, err := exec.Command("lintian", "--allow-root", "--fail-on", "error", packages["/test/1.deb"]).CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestTheChangelogNamesThePackagesVersion(t *testing.T) {
	rig.NeedSlow(t, "dpkg-deb", "zcat")
	host := rig.NewHost(t)
	dir := t.TempDir()
	host.Run("dpkg-deb --extract " + packages["/test/2.deb"] + " " + dir)
	changelog := host.Run("zcat " + dir + "/usr/share/doc/evenping/changelog.gz")
	if !strings.HasPrefix(changelog, "evenping (2) ") || !strings.Contains(changelog, "\n  * ") {
		t.Errorf("the changelog is:\n%s", changelog)
	}
}
