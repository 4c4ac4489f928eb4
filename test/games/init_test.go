package games

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"evenping/test/internal/rig"
)

// One server has its password on its command line. The other has none, so its players come from the traffic.
func TestInitAndAStartLevelTwoServers(t *testing.T) {
	bed := gameBox(t)
	bed.server.IP("route add default dev eth0")
	withRcon := bed.startMatch(t, nil, player{10 * ms, 10, Stock}, player{60 * ms, 11, Stock})

	nextPort := bed
	nextPort.game = "198.51.100.1:27961"
	server := start(t, bed.server, serverProgram, "+devmap oa_dm1", offlineSettings)
	AwaitOutput(t, server.Process, "Opening IP socket", 2) // the first port is taken
	withoutRcon := nextPort.joinMatch(t, server, player{15 * ms, 12, Stock}, player{45 * ms, 13, Stock})

	path := filepath.Join(rig.TempDir(t), "evenping.toml")
	printed := bed.server.Run(rig.Binary() + " init --print --config " + path)
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) > 0 {
		t.Errorf("--print has written %v", files)
	}
	found := bed.server.Run(rig.Binary() + " init --config " + path)
	t.Log("\n" + found)
	config, err := os.ReadFile(path)
	rig.Must(t, err)
	if !strings.Contains(printed, string(config)) || strings.Contains(printed+found+string(config), rig.Password) {
		t.Errorf("want the config and no password in:\n%s", printed)
	}
	if strings.Contains(strings.ToLower(withRcon.server.Output()+server.Output()), "rcon from") {
		t.Error("a server was asked something")
	}

	agent := bed.server.StartAgent(rig.Launch{Args: []string{"--config", path}})
	span := rig.Watch(settlingTime + 5*second)
	withRcon.usual.wantKept(t, "with rcon, while the delays settle", span)
	withoutRcon.usual.wantKept(t, "without rcon, while the delays settle", span)
	withRcon.wantLevel("with rcon", 3*ms, 60*ms)
	withoutRcon.wantLevel("without rcon", 3*ms, 45*ms)
	if name := agent.Status().Servers[0].Players[0].Name; name != "p0" && name != "p1" {
		t.Errorf("over rcon, a player is called %q", name)
	}
}

// A server's user chooses its files. Root must not follow them to what that user cannot read.
func TestInitReadsAConfigWithTheRightsOfTheServersUser(t *testing.T) {
	const (
		nobody = 65534
		staff  = 4242
	)
	for name, c := range map[string]struct {
		group int
		want  string
	}{
		"a file of the user's group": {staff, "rcon, with the password from"},
		"a file of root's":           {0, "permission denied"},
	} {
		t.Run(name, func(t *testing.T) {
			bed := gameBox(t)
			home := rig.TempDir(t)
			secret := filepath.Join(home, "secret.cfg")
			rig.Must(t, os.WriteFile(secret, []byte("\ufeffseta rconPassword \""+rig.Password+"\"\r\n"), 0o640))
			rig.Must(t, os.Chown(secret, 0, c.group))
			folder := filepath.Join(home, ".openarena", "baseoa")
			rig.Must(t, os.MkdirAll(folder, 0o755))
			rig.Must(t, os.Chown(folder, nobody, nobody))
			rig.Must(t, os.Symlink(secret, filepath.Join(folder, "server.cfg")))

			args := "+set " + strings.Join(offlineSettings, " +set ") + " +exec server.cfg"
			cmd := exec.Command(serverProgram, strings.Fields(args)...)
			cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
			cmd.Dir = home
			cmd.SysProcAttr = &syscall.SysProcAttr{
				Credential: &syscall.Credential{Uid: nobody, Gid: nobody, Groups: []uint32{staff}},
			}
			AwaitOutput(t, bed.server.Start(cmd), "Opening IP socket", 1)

			dir := rig.TempDir(t)
			found := bed.server.Run(fmt.Sprintf("%s init --config %s/evenping.toml", rig.Binary(), dir))
			stored, _ := os.ReadFile(filepath.Join(dir, "quake3-27960.pass"))
			hasPassword := string(stored) == rig.Password+"\n"
			if !strings.Contains(found, c.want) || hasPassword != (c.group == staff) {
				t.Errorf("the password is stored: %t, after:\n%s", hasPassword, found)
			}
		})
	}
}
