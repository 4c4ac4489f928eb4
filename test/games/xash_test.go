package games

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenping/rcon"
	"evenping/test/internal/bot/halflife"
	"evenping/test/internal/rig"
)

const xashPort = 27015

// xash is Xash3D FWGS 633203e1 with the game code of hlsdk-portable a4e584d9, for amd64. Its folder has the
// server xash, the client xash3d with libxash.so and libref_null.so, filesystem_stdio.so,
// valve/dlls/hl_amd64.so and valve/cl_dlls/client_amd64.so.
type xash struct {
	t      *testing.T
	folder string
	server Engine
	// clients are by their players' names.
	clients map[string]Engine
}

func newXash(t *testing.T) *xash {
	t.Helper()
	return &xash{t: t, folder: builtEngine(t, "xash3d"), clients: map[string]Engine{}}
}

// run starts one of the engine's programs on game data of its own.
func (x *xash) run(host *rig.Host, program, args string) Engine {
	x.t.Helper()
	home := x.t.TempDir()
	rig.Must(x.t, os.CopyFS(filepath.Join(home, "valve"), halflife.Data()))
	cmd := exec.Command(filepath.Join(x.folder, program),
		"-dll", filepath.Join(x.folder, "valve/dlls/hl_amd64.so"),
		"-clientlib", filepath.Join(x.folder, "valve/cl_dlls/client_amd64.so"))
	cmd.Args = append(cmd.Args, strings.Fields(args)...)
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "XASH3D_BASEDIR=" + home, "LD_LIBRARY_PATH=" + x.folder, "SDL_VIDEODRIVER=dummy"}
	console, err := cmd.StdinPipe()
	rig.Must(x.t, err)
	process := host.Start(cmd)
	x.t.Cleanup(func() {
		if output := process.Output(); x.t.Failed() {
			x.t.Log(output[max(0, len(output)-2000):])
		}
	})
	return Engine{process, x.t, console}
}

// do types a command at the server, and waits until it has printed the text once more.
func (x *xash) do(command, text string) {
	x.t.Helper()
	before := strings.Count(x.server.Output(), text)
	x.server.Type(command)
	AwaitOutput(x.t, x.server.Process, text, before+1)
}

func (x *xash) start(_ *testing.T, host *rig.Host) (changeMap func()) {
	const settings = "-port %d +public 0 +log on +maxplayers 8 +rcon_password %s +map %s"
	x.server = x.run(host, "xash", fmt.Sprintf(settings, xashPort, rig.Password, halflife.Map))
	AwaitOutput(x.t, x.server.Process, "Started map", 1)
	return func() { x.do("changelevel "+halflife.Map, "Started map") }
}

// join starts a client on its default rates. It has no console to type at, so it reconnects by starting again.
func (x *xash) join(_ *testing.T, host *rig.Host, name, server string) (reconnect func()) {
	const (
		// A client opens a server's port too. With vsync and no screen, nothing would limit its frames.
		settings = "-port 27016 -noip6 -ref null -nosound -console +gl_vsync 0 +sleeptime 10 +cl_allowdownload 0"
		entered  = "entered the game"
	)
	connect := func() {
		before := strings.Count(x.server.Output(), entered)
		x.clients[name] = x.run(host, "xash3d", settings+" +name "+name+" +connect "+server)
		AwaitOutput(x.t, x.server.Process, entered, before+1)
	}
	connect()
	return func() {
		x.clients[name].Kill()
		connect()
	}
}

// withoutCookie returns the address of a relay that hides a client's request for a cookie from the server.
// Both then use GoldSrc's header, as with an older client.
func withoutCookie(t *testing.T, host *rig.Host, server string) string {
	relay := host.ListenUDP("127.0.0.1:0")
	go relayWithoutCookie(t, relay, netip.MustParseAddrPort(server))
	return relay.LocalAddr().String()
}

func relayWithoutCookie(t *testing.T, relay *net.UDPConn, server netip.AddrPort) {
	var client netip.AddrPort
	buffer := make([]byte, 1<<16)
	for {
		n, from, err := relay.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		packet := buffer[:n]
		to := client
		if from != server {
			client = from
			to = server
			packet = bytes.Replace(packet, []byte(`\ext\3`), []byte(`\ext\1`), 1)
		} else if bytes.Contains(packet, []byte(`\cookie\`)) {
			t.Error("the server has agreed to a cookie")
		}
		_, _ = relay.WriteToUDPAddrPort(packet, to) // the game copes with a loss
	}
}

// game needs a slow start, since its clients give 17 samples a second, each 42 ms wide.
func (x *xash) game(name string) realGame {
	return realGame{name: name, port: xashPort, slowStart: 10 * second, start: x.start, join: x.join}
}

func TestBuiltXashLevels(t *testing.T) {
	levelsThroughAMapChangeAndAReconnect(t, newXash(t).game("xash3d"))
}

func TestBuiltXashLevelsAsGoldSrcWithAndWithoutCookies(t *testing.T) {
	x := newXash(t)
	game := x.game("goldsrc")
	game.join = func(t *testing.T, host *rig.Host, name, server string) func() {
		if name != "p2" {
			server = withoutCookie(t, host, server)
		}
		return x.join(t, host, name, server)
	}
	levelsThroughAMapChangeAndAReconnect(t, game)
}

// Its status has no ports, so only the qports tell which flow is whose.
func TestBuiltXashNamesPlayersAtOneAddress(t *testing.T) {
	x := newXash(t)
	bed := twoHosts(t, xashPort)
	x.start(t, bed.server)
	m := playerLines{t: t, testbed: bed}
	// The far player has the first slot and the higher port, so that a guess by their order would be wrong.
	near := m.addLine(player{distance: 10 * ms, host: 10})
	far := m.addLine(player{distance: 60 * ms, host: 10})
	x.join(t, bed.players, "far", far.Addr)
	time.Sleep(second) // the clock seeds a client's qport
	x.join(t, bed.players, "near", near.Addr)

	agent := bed.server.StartAgent(rig.Launch{
		Args: strings.Fields("--interface eth0 --backend userspace --game xash3d --rcon 127.0.0.1"),
	})
	rig.Eventually(t, 30*second, func() error {
		players := agent.Status().Servers[0].Players
		for _, p := range players {
			if p.Name == "near" && p.Addr == "198.51.100.10:40000" && p.Added > 40 && p.Note == "" {
				return nil
			}
		}
		return fmt.Errorf("got %+v", players)
	})
}

func TestBuiltXashShowsAnAnnouncement(t *testing.T) {
	x := newXash(t)
	s := newRealServer(t, "xash3d", fmt.Sprint("127.0.0.1:", xashPort))
	x.start(t, s.host)
	x.join(t, s.host, "ann", s.addr)
	s.await(func(rows []rcon.Row) bool { return len(rows) == 1 && rows[0].Name == "ann" && rows[0].Skip == "" })

	const text = "evenping: it's level (70 ms), at last"
	rig.Must(t, s.inside(func() error { return s.client.Say(t.Context(), rig.Password, text) }))
	AwaitOutput(t, x.clients["ann"].Process, text, 1)
}

func TestBuiltXashTakesPasswords(t *testing.T) {
	x := newXash(t)
	s := newRealServer(t, "xash3d", fmt.Sprint("127.0.0.1:", xashPort))
	x.start(t, s.host)
	setPassword := func(password string) { x.do(`rcon_password "`+password+`"; echo changed`, "changed") }

	for _, password := range []string{"hunter//2", "//hunter2", "two words", `a;b\c'd$e`, "hünter2"} {
		setPassword(password)
		if _, err := s.poll(password); err != nil {
			t.Errorf("%q: %v", password, err)
		}
	}
	if _, err := s.poll("wrong"); !errors.Is(err, rcon.ErrSilent) {
		t.Errorf("a wrong password: %v", err)
	}

	// The server reads a % as a dot, so no request can match a password that has one.
	setPassword("hunter%2")
	if _, err := s.poll("hunter%2"); err == nil || !strings.Contains(err.Error(), "has a %") {
		t.Errorf("a password with a %%: %v", err)
	}
	setPassword("hunter.2")
	conn := s.host.ListenUDP("127.0.0.1:0")
	_, err := conn.WriteToUDPAddrPort([]byte("\xff\xff\xff\xffrcon hunter%2 echo taken"), netip.MustParseAddrPort(s.addr))
	rig.Must(t, err)
	AwaitOutput(t, x.server.Process, "echo taken", 1) // it prints only the requests that it accepts
}
