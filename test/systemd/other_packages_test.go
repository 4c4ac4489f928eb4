package systemd

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"evenping/test/internal/rig"
)

// The root is Debian's, with a stand-in for systemctl. So this shows the files and the scripts, not an RPM distribution.
func TestTheRPMInstallsUpgradesAndLeavesTheAdminsConfig(t *testing.T) {
	rig.NeedSlow(t, "chroot", "tar", "rpm")
	root := newDebianRoot(t)
	rpm := func(args string) {
		root.host.Run("rpm --root " + root.dir + " --dbpath /var/lib/rpm --nodeps " + args)
	}
	wantActions := func(want string) {
		t.Helper()
		if got := strings.Join(strings.Fields(root.sh("cat /actions")), " "); got != want {
			t.Errorf("systemd was asked to %q, want %q", got, want)
		}
	}
	const config = "/etc/evenping/evenping.toml"

	rpm("--force-debian --install ../../bin/evenping-1-1.x86_64.rpm")
	root.sh("id evenping; evenping version | grep 'evenping 1 '; test -f /usr/share/man/man8/evenping.8.gz")
	wantActions("")

	root.sh(enableAndRun + "; echo '# mine' >>" + config)
	rpm("--force-debian --upgrade ../../bin/evenping-2-1.x86_64.rpm")
	root.sh("evenping version | grep 'evenping 2 '; grep mine " + config + "; systemctl is-enabled evenping")
	wantActions("restart")

	rpm("--force-debian --erase evenping")
	wantActions("restart stop")
	left := root.sh("find /etc /usr -path '*evenping*' | sort")
	if want := "/etc/evenping\n" + config + ".rpmsave\n"; left != want {
		t.Errorf("this is left:\n%s", left)
	}
}

func TestTheArchiveInstallsByItself(t *testing.T) {
	rig.NeedSlow(t, "chroot", "tar")
	root := newDebianRoot(t)
	const name = "evenping_1_linux_amd64"
	unpack := exec.Command("tar", "-xf", "../../bin/"+name+".tar.gz", "-C", filepath.Join(root.dir, "test"))
	rig.Must(t, unpack.Run())
	root.sh("/test/" + name + "/packaging/install")
	root.sh("id evenping; /usr/local/bin/evenping version | grep 'evenping 1 '; test -f /etc/evenping/evenping.toml")
}
