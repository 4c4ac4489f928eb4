package compat

import (
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/standin"
)

const (
	// duelPassword is not the one in the agent's environment, so it can only come from password_file.
	duelPassword = "from-the-file"
	// settleLimit is far more than the agent needs, as a test only waits for it when it fails.
	settleLimit = 40 * time.Second
)

// box runs the game servers of testdata/evenping.toml, with players on them.
type box struct {
	t             *testing.T
	host, players *rig.Host
	// dir holds the config, the socket, the saved state and the match log.
	dir   string
	games map[string]*gameServer
	// banning are the servers that refuse the agent's password, and would ban it for trying again.
	banning map[string]*standin.Server
}

type gameServer struct {
	rcon *standin.Server
	// flows go to the players, in the order of their slots.
	flows []*rig.Flow
}

// usualTeams has a red player and two blue ones. The blue mean of 60 ms makes the targets 60 for red and 30 for blue.
var usualTeams = []time.Duration{20 * ms, 30 * ms, 90 * ms}

// newBox takes the round trips of the players on the server "ctf".
func newBox(t *testing.T, teams []time.Duration) *box {
	b := &box{t: t, host: rig.NewHost(t), players: rig.NewHost(t), dir: rig.TempDir(t), games: map[string]*gameServer{}}
	b.host.Connect("eth0", b.players, "eth0", "numtxqueues 1")
	b.host.IP("addr add 198.51.100.1/24 dev eth0", "addr add 198.51.100.2/24 dev eth0")
	for host := 10; host < 14; host++ {
		b.players.IP(fmt.Sprintf("addr add 198.51.100.%d/24 dev eth0", host))
	}
	writeFile(t, b.path("evenping.toml"), released(t, "evenping.toml"))
	writeFile(t, b.path("duel.pass"), duelPassword+"\n")

	for _, setup := range []gameSetup{
		{name: "duel", addr: "198.51.100.1:27960", distances: []time.Duration{10 * ms, 70 * ms, 135 * ms, 100 * ms}},
		{name: "league", addr: "198.51.100.1:27961", distances: []time.Duration{10 * ms}},
		{name: "public", addr: "198.51.100.1:27962", distances: []time.Duration{10 * ms, 100 * ms}},
		{name: "ctf", addr: "198.51.100.1:27963", distances: teams},
		{name: "container", addr: "198.51.100.2:27970", distances: []time.Duration{20 * ms, 90 * ms}},
		{name: "wire", addr: "198.51.100.1:27965", distances: []time.Duration{30 * ms}},
		{name: "quiet", addr: "198.51.100.1:27966"},
	} {
		b.startGame(setup)
	}
	b.startBanningServers()
	return b
}

func (b *box) path(name string) string { return filepath.Join(b.dir, name) }

type gameSetup struct {
	name string
	// addr is where the game's packets come from.
	addr      string
	distances []time.Duration
}

// startGame starts a server that reports, for each player, their distance plus the time that their packets really take.
func (b *box) startGame(setup gameSetup) {
	password := rig.Password
	if setup.name == "duel" {
		password = duelPassword
	}
	game := &gameServer{rcon: standin.New(standin.Named("ioquake3"), password)}
	b.games[setup.name] = game

	socket := b.host.ListenUDP(setup.addr)
	if setup.name == "container" {
		go game.rcon.ServeUDP(b.host.ListenUDP("127.0.0.1:27964"))
	} else {
		go game.rcon.ServeUDP(socket)
	}

	clientPort := 10000 + netip.MustParseAddrPort(setup.addr).Port()
	for slot, distance := range setup.distances {
		flow := rig.UDPFlow(socket, b.players, fmt.Sprintf("198.51.100.%d:%d", 10+slot, clientPort))
		game.flows = append(game.flows, flow)
		if setup.name == "wire" {
			client := &rig.QuakeClient{Flow: flow}
			client.Play(setup.addr, distance)
		}
	}
	rig.Play(b.t, 40, 200, game.flows...)

	report := func() {
		var rows []standin.Player
		for slot, flow := range game.flows {
			rows = append(rows, standin.Player{
				Slot: slot,
				Name: fmt.Sprint(setup.name, "-", slot),
				Addr: netip.MustParseAddrPort(flow.Addr),
				Ping: setup.distances[slot] + flow.LatestHold(),
			})
		}
		game.rcon.SetPlayers(append(rows, standin.Player{Slot: len(rows), Name: "Sarge", Bot: true})...)
	}
	report()
	rig.Repeat(b.t, 10, report)
}

func (b *box) startBanningServers() {
	const otherPassword = "not-the-agents"
	goldSrc := standin.New(standin.Named("hlds"), otherPassword)
	go goldSrc.ServeUDP(b.host.ListenUDP("127.0.0.1:27015"))

	var listener net.Listener
	b.host.Do(func() (err error) {
		listener, err = net.Listen("tcp", "127.0.0.1:27016")
		return err
	})
	b.t.Cleanup(func() { listener.Close() })
	source := standin.New(standin.Named("tf2"), otherPassword)
	go source.ServeTCP(listener)

	b.banning = map[string]*standin.Server{"127.0.0.1:27015": goldSrc, "fortress": source}
}

func (b *box) startAgent() *rig.Agent {
	return b.host.StartAgent(rig.Launch{
		Args:   []string{"--config", b.path("evenping.toml")},
		Socket: b.path("control.sock"),
	})
}
