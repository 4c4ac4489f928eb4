package test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

func TestOnlyRootAndTheGroupCanUseTheSocket(t *testing.T) {
	l := backendLAN(t)
	agent := l.box.StartAgent(l.launch(`socket_group = "4242"`))
	for group, want := range map[uint32]string{4242: "is lagged", 4243: "no permission"} {
		cmd := exec.Command(rig.Binary(), "--socket", agent.Socket, "lag", "set", ann4, "10ms")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4000, Gid: group}}
		client := l.box.Start(cmd)
		client.Wait()
		wantText(t, client.Output(), want)
	}
	agent.AwaitLog(second, `uid 4000`)
}

func TestStuckClientsAndAStuckLogStallNothing(t *testing.T) {
	l := backendLAN(t)
	d := l.duel(true)
	dir := rig.TempDir(t)
	pipe := filepath.Join(dir, "log")
	socket := filepath.Join(dir, "s")
	rig.Must(t, syscall.Mkfifo(pipe, 0o600))
	unread, err := os.OpenFile(pipe, os.O_RDWR, 0)
	rig.Must(t, err)
	defer unread.Close()
	rig.Must(t, unread.SetWriteDeadline(time.Now().Add(200*ms)))
	if _, err := unread.Write(make([]byte, 1<<20)); err == nil {
		t.Fatal("the pipe is not full")
	}
	cmd := exec.Command("sh", "-c", `exec "$@" 2>"$0"`, pipe, rig.Binary(), "run", "--socket", socket,
		"--interface", "eth0", "--backend", l.backend, "--game", "quake3e", "--rcon", game4)
	cmd.Env = []string{"EVENPING_RCON_PASSWORD=" + rig.Password}
	l.box.Start(cmd)
	d.ann.AwaitHold(60*ms, 3*ms, 10*second)

	for _, unfinishedRequest := range []string{
		"",
		"GET /v1/sta",
		"POST /v1/match HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{",
	} {
		conn, err := net.Dial("unix", socket)
		rig.Must(t, err)
		defer conn.Close()
		_, err = conn.Write([]byte(unfinishedRequest))
		rig.Must(t, err)
	}
	l.box.Run(rig.Binary() + " --socket " + socket + " lock 90ms")
	d.ann.AwaitHold(80*ms, 3*ms, 3*second)
}
