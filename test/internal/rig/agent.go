package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Password is the rcon password of every server in the tests.
const Password = "correct-horse"

// Launch says how to run the agent.
type Launch struct {
	Args []string
	// Config, if set, is the text of a config file.
	Config string
	// Unprivileged runs it as nobody, with only the given capabilities.
	Unprivileged bool
	Capabilities []uintptr
	// NoBPFFS hides /sys/fs/bpf from it.
	NoBPFFS bool
	// Socket defaults to a new one.
	Socket string
}

// Agent is a running `evenping run`.
type Agent struct {
	*Process
	Socket string

	host *Host
}

// Spawn starts `evenping COMMAND` and does not wait for anything.
func (h *Host) Spawn(command string, l Launch) *Agent {
	h.t.Helper()
	dir := TempDir(h.t)
	if l.Socket == "" {
		l.Socket = filepath.Join(dir, "control.sock")
	}
	args := append([]string{Binary(), command, "--socket", l.Socket}, l.Args...)
	if l.Config != "" {
		path := filepath.Join(dir, "evenping.toml")
		Must(h.t, os.WriteFile(path, []byte(l.Config), 0o644))
		args = append(args, "--config", path)
	}
	attr := &syscall.SysProcAttr{}
	if l.NoBPFFS {
		attr.Unshareflags = syscall.CLONE_NEWNS
		args = append([]string{"sh", "-c", `mount -n -t tmpfs none /sys/fs/bpf && exec "$@"`, "sh"}, args...)
	}
	if l.Unprivileged {
		const nobody = 65534
		attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		attr.AmbientCaps = l.Capabilities
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "EVENPING_RCON_PASSWORD="+Password)
	cmd.SysProcAttr = attr
	cmd.Dir = dir
	return &Agent{Process: h.Start(cmd), Socket: l.Socket, host: h}
}

// TempDir is open to every user, and short enough for a socket's path.
func TempDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "rig")
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	Must(t, os.Chmod(dir, 0o777))
	return dir
}

// StartAgent runs the agent and waits until it has attached.
func (h *Host) StartAgent(l Launch) *Agent {
	h.t.Helper()
	a := h.Spawn("run", l)
	h.t.Cleanup(func() {
		if h.t.Failed() {
			h.t.Logf("the agent's log:\n%s", a.Output())
		}
	})
	Eventually(h.t, 30*time.Second, func() error {
		select {
		case <-a.Exited():
			h.t.Fatal("the agent has ended")
		default:
		}
		return a.call(http.MethodGet, "status", "", new(Status))
	})
	return a
}

// Stop ends the agent as an admin would, and expects success.
func (a *Agent) Stop() {
	a.host.t.Helper()
	a.Signal(syscall.SIGTERM)
	if code := a.Wait(); code != 0 {
		a.host.t.Fatalf("the agent stopped with exit code %d", code)
	}
}

// Command runs `evenping ARGS` against this agent, and expects success.
func (a *Agent) Command(args string) string {
	a.host.t.Helper()
	return a.host.Run(Binary() + " --socket " + a.Socket + " " + args)
}

// Lag is `lag set IP:PORT DELAY`, without a new process to disturb the timing.
func (a *Agent) Lag(client string, delay time.Duration) {
	a.host.t.Helper()
	body := fmt.Sprintf(`{"addr":%q,"delay_ms":%g}`, client, delay.Seconds()*1000)
	Must(a.host.t, a.call(http.MethodPost, "lag/set", body, new(any)))
}

// Status is the part of `status --json` that tests look at.
type Status struct {
	Devices []struct {
		Backend, Why, Fault, Warning     string
		Held, Shortened, Unheld, Dropped int
		Unlearned, Unread, Repairs       int
	}
	Servers []struct {
		State   string
		Polls   int
		Players []struct {
			Name, Addr, Team, Source, Reason, Note string
			Added                                  float64 `json:"added_ms"`
			Stamped                                float64 `json:"stamped_ms"`
			Packets                                int
		}
	}
}

// Status asks the agent. It shows what the agent says, never what happened to packets.
func (a *Agent) Status() (status Status) {
	a.host.t.Helper()
	Must(a.host.t, a.call(http.MethodGet, "status", "", &status))
	return status
}

// AwaitStatus waits until the status, as JSON, has all the parts. See Allow for the timeout.
func (a *Agent) AwaitStatus(timeout time.Duration, parts ...string) {
	a.host.t.Helper()
	awaitText(a.host.t, timeout, parts, func() string {
		var status json.RawMessage
		Must(a.host.t, a.call(http.MethodGet, "status", "", &status))
		return string(status)
	})
}

// AwaitLog is AwaitStatus for the agent's log.
func (a *Agent) AwaitLog(timeout time.Duration, parts ...string) {
	a.host.t.Helper()
	awaitText(a.host.t, timeout, parts, a.Output)
}

func awaitText(t T, timeout time.Duration, parts []string, read func() string) {
	t.Helper()
	Eventually(t, Allow(timeout), func() error {
		text := read()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return fmt.Errorf("want %q in:\n%s", part, text)
			}
		}
		return nil
	})
}

func (a *Agent) call(method, route, body string, result any) error {
	client := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", a.Socket) },
	}}
	request, err := http.NewRequest(method, "http://agent/v1/"+route, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s %s (%w)", route, response.Status, data, err)
	}
	return json.Unmarshal(data, result)
}
