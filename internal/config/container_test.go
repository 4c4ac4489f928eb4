package config

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"evenping/api"
)

const containerPassword = "tenants-secret"

func port27960(hostAddr string, hostPort uint16) api.ContainerPort {
	addr, _ := netip.ParseAddr(hostAddr)
	return api.ContainerPort{Protocol: "udp", Port: 27960, HostAddr: addr, HostPort: hostPort}
}

// bridged is a container with one published port. Its labels are written "key=value key=value".
func bridged(labels string) api.Container {
	c := api.Container{
		ID: "1", Name: "box", Password: containerPassword, Labels: map[string]string{},
		Addrs: []netip.Addr{netip.MustParseAddr("172.17.0.2")},
		Ports: []api.ContainerPort{port27960("0.0.0.0", 28000)},
	}
	for label := range strings.FieldsSeq(labels) {
		key, value, _ := strings.Cut(label, "=")
		c.Labels["evenping."+key] = value
	}
	return c
}

func withPorts(c api.Container, ports ...api.ContainerPort) api.Container {
	c.Ports = ports
	return c
}

func withoutPassword(c api.Container) api.Container {
	c.Password = ""
	return c
}

// onHostNetwork is a container that listens on UDP port 27015, and on the given others.
func onHostNetwork(labels string, others ...api.ContainerPort) api.Container {
	c := withPorts(bridged(labels), append(others, api.ContainerPort{Protocol: "udp", Port: 27015, HostPort: 27015})...)
	c.HostNetwork = true
	c.Addrs = nil
	return c
}

func newAdmission(t *testing.T) *Admission {
	t.Helper()
	c := mustLoad(t, "[discovery.docker]\n[defaults]\nmax_added = 100\n[game.quake3]\nmax_ping = 120\n"+duel)
	t.Setenv(PasswordVariable, "the-hosts-own")
	return NewAdmission(c.Defaults, c.Servers)
}

func TestAContainersPortsBecomeTheHosts(t *testing.T) {
	other := api.ContainerPort{Protocol: "udp", Port: 5000, HostPort: 29000}
	tcp := api.ContainerPort{Protocol: "tcp", Port: 27015, HostPort: 27015}
	for name, c := range map[string]struct {
		container api.Container
		// want is the port, the address, the source of the players and the rcon address.
		want string
	}{
		"the usual port":  {withPorts(bridged("game=quake3"), other, port27960("", 28000)), "28000 any rcon 172.17.0.2:27960"},
		"the only port":   {withPorts(bridged("game=quake3"), other), "29000 any rcon 172.17.0.2:5000"},
		"the inner port":  {withPorts(bridged("game=quake3 game_port=5000"), tcp, other), "29000 any rcon 172.17.0.2:5000"},
		"the outer port":  {withPorts(bridged("game=quake3 game_port=29000"), other), "29000 any rcon 172.17.0.2:5000"},
		"no password":     {withoutPassword(bridged("game=quake3")), "28000 any traffic "},
		"no rcon wanted":  {bridged("game=quake3 roster=traffic"), "28000 any traffic "},
		"a game of TCP":   {withPorts(bridged("game=tcp"), tcp, other), "27015 any traffic "},
		"rcon's port":     {bridged("game=quake3 rcon=9"), "28000 any rcon 172.17.0.2:9"},
		"rcon's default":  {bridged("game=rust"), "28000 any rcon 172.17.0.2:28016"},
		"rcon on its own": {bridged("game=quake3 rcon=127.0.0.1:22"), "28000 any rcon 172.17.0.2:22"},
		"one address":     {withPorts(bridged("game=quake3"), port27960("192.0.2.7", 28000)), "28000 192.0.2.7 rcon 172.17.0.2:27960"},
		"one of two addresses": {
			withPorts(bridged("game=quake3 game_addr=192.0.2.8"), port27960("192.0.2.7", 28000), port27960("192.0.2.8", 28000)),
			"28000 192.0.2.8 rcon 172.17.0.2:27960",
		},
		"both IP versions": {
			withPorts(bridged("game=quake3"), port27960("0.0.0.0", 28000), port27960("::", 28000)),
			"28000 any rcon 172.17.0.2:27960",
		},
		"the host's network":           {onHostNetwork("game=goldsrc"), "27015 any rcon 127.0.0.1:27015"},
		"the same, with rcon over TCP": {onHostNetwork("game=source", tcp), "27015 any rcon 127.0.0.1:27015"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := newAdmission(t).Admit(c.container)
			got := fmt.Sprint(s.GamePort, " ", s.GameAddr, " ", s.Game.Roster, " ", s.Rcon)
			got = strings.Replace(got, "invalid IP", "any", 1)
			if err != nil || got != c.want {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestLabelsCarryTheOtherKeysOnTopOfTheHostsDefaults(t *testing.T) {
	s, err := newAdmission(t).Admit(bridged(
		"game=quake3 name=ctf max_added=40ms announce=true exempt=192.0.2.1,192.0.2.2 policy=teams teams.red=198.51.100.0/24"))
	if err != nil {
		t.Fatal(err)
	}
	if s.Name != "ctf" || s.MaxPing != 120*ms || s.MaxAdded != 40*ms || !s.Announce || len(s.Exempt) != 2 ||
		s.TeamOf(netip.MustParseAddr("198.51.100.9")) != "red" {
		t.Errorf("%+v", s)
	}
	if password, err := s.Password(); password != containerPassword || err != nil {
		t.Errorf("the password is %q: %v", password, err)
	}
	if printed := fmt.Sprintf("%+v", s); strings.Contains(printed, containerPassword) {
		t.Error(printed)
	}
}

func TestLabelsReachNothingButTheirOwnContainer(t *testing.T) {
	spaced := bridged("game=quake3")
	spaced.Password = containerPassword + " ;quit"
	for want, container := range map[string]api.Container{
		"evenping.password_file: a container cannot name a file": bridged("game=quake3 password_file=/etc/shadow"),
		"evenping.token_file: a container cannot name a file":    bridged("game=quake3 roster=push token_file=duel.pass"),
		"evenping.password: anyone who can list":                 bridged("game=quake3 password=" + containerPassword),
		`"172.17.0.3" is not the container's address`:            bridged("game=quake3 rcon=172.17.0.3:27960"),
		`"example.org" is not the container's address`:           bridged("game=quake3 rcon=example.org"),
		`"0.0.0.0" is not the container's address`:               onHostNetwork("game=goldsrc rcon=0.0.0.0"),
		"rcon: the container does not listen on UDP port 53":     onHostNetwork("game=goldsrc rcon=53"),
		"rcon: the container does not listen on TCP port 27015":  onHostNetwork("game=source"),
		"game_port: the container does not listen on UDP port 9": onHostNetwork("game=goldsrc game_port=9"),
		"does not publish UDP port 28001":                        bridged("game=quake3 game_port=28001"),
		"publishes no TCP port":                                  bridged("game=tcp"),
		"is not published at 192.0.2.8":                          withPorts(bridged("game=quake3 game_addr=192.0.2.8"), port27960("192.0.2.7", 28000)),
		"published more than once":                               withPorts(bridged("game=quake3"), port27960("", 28000), port27960("", 28001)),
		"evenping.rcon: rcon needs a password":                   withoutPassword(bridged("game=quake3 rcon=27960")),
		"evenping.roster: rcon needs a password":                 withoutPassword(bridged("game=quake3 roster=rcon")),
		"the container's password: ":                             spaced,
		"max_ping: 121ms is above this host's limit":             bridged("game=quake3 max_ping=121"),
		"max_added: 101ms is above this host's limit":            bridged("game=quake3 max_added=101"),
		"target: 121ms is above max_ping":                        bridged("game=quake3 policy=fixed target=121"),
		"interval: 1.5s is below this host's limit":              bridged("game=quake3 interval=1.5s"),
		"name: is longer than":                                   bridged("game=quake3 name=" + strings.Repeat("x", 400)),
		`there is a server named "duel" already`:                 bridged("game=quake3 name=duel"),
		`server "duel" uses port 27960 too`:                      withPorts(bridged("game=quake3"), port27960("", 27960)),
		"evenping.game: is missing":                              bridged("max_ping=50"),
		"evenping.max_pign: unknown key; did you mean max_ping?": bridged("game=quake3 max_pign=50"),
		"evenping.backend: unknown key":                          bridged("game=quake3 backend=userspace"),
		`evenping.\x1b[2J: unknown key`:                          bridged("game=quake3 \x1b[2J=1"),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := newAdmission(t).Admit(container)
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), containerPassword) {
				t.Error(err)
			}
		})
	}
}

func TestARefusedContainerReservesNothing(t *testing.T) {
	admission := newAdmission(t)
	if _, err := admission.Admit(withPorts(bridged("game=quake3"), port27960("", 27960))); err == nil {
		t.Fatal("it has taken the port of the file's server")
	}
	if _, err := admission.Admit(bridged("game=quake3")); err != nil {
		t.Error(err)
	}
}

func TestTheDiscoveryTables(t *testing.T) {
	for text, want := range map[string]Discovery{
		"":                   {},
		"[discovery.docker]": {DockerSocket: defaultDockerSocket},
		"[discovery.feed]\n[discovery.docker]\nsocket = \"/run/podman/podman.sock\"": {"/run/podman/podman.sock", true},
	} {
		if got := mustLoad(t, text).Discovery; got != want {
			t.Errorf("%s: got %+v", text, got)
		}
	}
	for text, want := range map[string]string{
		"[discovery.dokcer]":               "did you mean docker?",
		"[discovery]\ndocker = true":       "must be a table, [discovery.docker]",
		"socket = \"/run/docker.sock\"":    "it belongs under [discovery.docker]",
		"[discovery.feed]\nmax_ping = 100": "it belongs under a [[server]]",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
