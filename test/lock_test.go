package test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenping/loader"
	"evenping/test/internal/rig"
)

const (
	serviceUser = 65534 // as the rig runs an unprivileged agent
	otherUser   = 60001

	socketsVariable = "EVENPING_TEST_SOCKETS"
)

// With the variable set, this binary is another program that has the abstract sockets named in it.
func init() {
	sockets := os.Getenv(socketsVariable)
	if sockets == "" {
		return
	}
	var open []any
	for socket := range strings.FieldsSeq(sockets) {
		network, name, _ := strings.Cut(socket, ":")
		var err error
		var listener any
		if network == "unixgram" {
			listener, err = net.ListenPacket(network, name)
		} else {
			listener, err = net.Listen(network, name)
		}
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		open = append(open, listener)
	}
	fmt.Println("ready")
	time.Sleep(5 * time.Minute)
	fmt.Println(open)
	os.Exit(0)
}

// takeSockets has a user bind abstract sockets in the box. In each, N stands for the index of eth0.
func (l *lan) takeSockets(user *syscall.SysProcAttr, sockets string) *rig.Process {
	l.t.Helper()
	ifindex, _, _ := strings.Cut(l.box.Run("ip -oneline link show eth0"), ":")
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = []string{socketsVariable + "=" + strings.ReplaceAll(sockets, "N", ifindex)}
	cmd.SysProcAttr = user
	process := l.box.Start(cmd)
	rig.Eventually(l.t, 10*second, func() error {
		if !strings.Contains(process.Output(), "ready") {
			return fmt.Errorf("it has not bound its sockets: %s", process.Output())
		}
		return nil
	})
	return process
}

func asUser(uid uint32, capabilities []uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}, AmbientCaps: capabilities}
}

func (l *lan) asService() rig.Launch {
	launch := l.launch("#")
	launch.Unprivileged = true
	launch.Capabilities = capabilitiesOf[l.backend]
	return launch
}

func (l *lan) wantRefused(launch rig.Launch) {
	l.t.Helper()
	second := l.box.Spawn("run", launch)
	select {
	case <-second.Exited():
		wantText(l.t, second.Output(), "another evenping is running on eth0")
	case <-time.After(10 * time.Second):
		l.t.Fatalf("a second agent is running: %s", second.Output())
	}
}

// wantInUse asks what doctor asks.
func (l *lan) wantInUse(want bool) {
	l.t.Helper()
	l.box.Do(func() error {
		devices, err := loader.Survey(loader.Options{Interfaces: []string{"eth0"}})
		if err == nil && devices[0].InUse != want {
			l.t.Errorf("the device is in use: %t, want %t", devices[0].InUse, want)
		}
		return err
	})
}

func TestAnUnprivilegedUsersSocketsDoNotKeepTheAgentFromStarting(t *testing.T) {
	l := backendLAN(t)
	l.takeSockets(asUser(otherUser, nil), "unixgram:@evenping/N unix:@evenping/N/1 unixgram:@evenping/N/2")
	l.wantInUse(false)

	agent := l.box.StartAgent(l.asService())
	l.wantInUse(true)
	l.wantRefused(l.launch("#"))
	l.wantRefused(l.asService())

	// Leftovers change nothing, and a root agent keeps the service out in turn.
	agent.Kill()
	l.wantInUse(false)
	agent = l.start()
	agent.Signal(syscall.SIGSTOP)
	l.wantRefused(l.asService())
	agent.Signal(syscall.SIGCONT)
}

// As in a rootless container that shares the host's network.
func TestCapabilitiesInAUserNamespaceDoNotMakeAnAgent(t *testing.T) {
	l := backendLAN(t)
	rootInside := asUser(0, nil)
	rootInside.Credential.NoSetGroups = true
	rootInside.Cloneflags = syscall.CLONE_NEWUSER
	rootInside.UidMappings = []syscall.SysProcIDMap{{ContainerID: 0, HostID: otherUser + 2, Size: 1}}
	rootInside.GidMappings = rootInside.UidMappings
	l.takeSockets(rootInside, "unixgram:@evenping/N unix:@evenping/N/1")
	l.wantInUse(false)
	l.start()
}

// The first release has one datagram socket, and nothing else to be known by.
func TestAnAgentOfTheReleasedVersionKeepsThisOneOut(t *testing.T) {
	for name, c := range map[string]struct {
		uid          uint32
		capabilities []uintptr
	}{
		"as root":         {uid: 0},
		"as the service":  {uid: serviceUser, capabilities: minimalCaps},
		"as another user": {uid: otherUser + 1, capabilities: minimalCaps},
	} {
		t.Run(name, func(t *testing.T) {
			l := backendLAN(t)
			released := l.takeSockets(asUser(c.uid, c.capabilities), "unixgram:@evenping/N")
			l.wantInUse(true)
			l.wantRefused(l.launch("#"))
			l.wantRefused(l.asService())

			released.Kill()
			l.start()
		})
	}
}
