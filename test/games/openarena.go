// Package games runs real game servers and clients for the tests.
package games

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"evenping/test/internal/rig"
)

// Programs are Debian's OpenArena.
var Programs = []string{serverProgram, clientProgram}

const (
	serverProgram = "/usr/games/openarena-server"
	clientProgram = "/usr/games/openarena"
)

// Kinds of client, as their settings.
var (
	Tuned = []string{"com_maxfps 125", "snaps 125", "rate 90000", "cl_maxpackets 125"}
	Stock = []string{"com_maxfps 85", "snaps 20", "rate 25000", "cl_maxpackets 30"}
	// Snaps5 gets a snapshot every 200 ms, which quadruples its reported ping.
	Snaps5 = []string{"com_maxfps 125", "snaps 5", "rate 90000", "cl_maxpackets 125"}
	// InStep sends a packet every 50 ms, as the server does.
	InStep = []string{"com_maxfps 100", "snaps 20", "rate 90000", "cl_maxpackets 20"}

	// Checksums, on the server and its clients, selects ioquake3's newer protocol.
	Checksums = []string{"com_protocol 72", "com_legacyprotocol 0"}
)

// offlineSettings keep a server from talking to a master server, and from treating its players as local.
var offlineSettings = []string{"dedicated 1", `sv_master1 ""`, `sv_master2 ""`, "sv_pure 0", "sv_lanForceRate 0"}

// Engine is a running server or client.
type Engine struct {
	*rig.Process

	t       rig.T
	console io.Writer
}

// StartServer starts a server on port 27960 that talks to no master server.
func StartServer(t rig.T, h *rig.Host, settings ...string) Engine {
	t.Helper()
	return StartServerOn(t, h, "oa_dm1", settings...)
}

// StartServerOn is StartServer on another map.
func StartServerOn(t rig.T, h *rig.Host, level string, settings ...string) Engine {
	t.Helper()
	password := []string{"rconPassword " + rig.Password}
	// With cheats on, clients may skip drawing, and take a third of the CPU.
	server := start(t, h, serverProgram, "+devmap "+level, slices.Concat(settings, offlineSettings, password))
	AwaitOutput(t, server.Process, "Opening IP socket", 1)
	return server
}

// StartClient starts a client that draws nothing.
func StartClient(t rig.T, h *rig.Host, name, server string, settings ...string) Engine {
	t.Helper()
	return start(t, h, clientProgram, "+connect "+server, slices.Concat(settings, []string{
		"name " + name, "net_port 0", "cl_renderer opengl1", "r_mode -1", "r_customwidth 64", "r_customheight 48",
		"r_fullscreen 0", "s_initsound 0", "r_norefresh 1", "r_skipBackEnd 1", "cl_lanForcePackets 0",
	}))
}

// StartAgent starts the agent beside a server, on its user-space hold, with more flags.
func StartAgent(h *rig.Host, flags string) *rig.Agent {
	args := strings.Fields("--interface eth0 --backend userspace --game quake3 --rcon 127.0.0.1 " + flags)
	return h.StartAgent(rig.Launch{Args: args})
}

func start(t rig.T, h *rig.Host, program, command string, settings []string) Engine {
	t.Helper()
	home := t.TempDir()
	args := []string{"+set", "fs_homepath", home}
	for _, setting := range settings {
		args = append(append(args, "+set"), strings.Fields(setting)...)
	}
	cmd := exec.Command(program, append(args, strings.Fields(command)...)...)
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin", "SDL_VIDEODRIVER=offscreen", "LP_NUM_THREADS=0"}
	console, err := cmd.StdinPipe()
	rig.Must(t, err)
	return Engine{h.Start(cmd), t, console}
}

// Type enters a command at the engine's console.
func (e Engine) Type(command string) {
	e.t.Helper()
	_, err := fmt.Fprintln(e.console, command)
	rig.Must(e.t, err)
}

// AwaitOutput waits until a process has printed the text so many times.
func AwaitOutput(t rig.T, p *rig.Process, text string, times int) {
	t.Helper()
	rig.Eventually(t, 2*time.Minute, func() error {
		if output := p.Output(); strings.Count(output, text) < times {
			return fmt.Errorf("want %q %d times in:\n%s", text, times, output)
		}
		return nil
	})
}
