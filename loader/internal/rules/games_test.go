package rules

import (
	"maps"
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/internal/bpfobj"
	"evenping/internal/bpfobj/bpftest"
	"evenping/loader/internal/bpfmaps"
)

func gameOn(protocol bpfobj.CProtocol, port uint16) bpfmaps.Source {
	return bpfmaps.Source{Protocol: protocol, Port: port}
}

// kernelState is all that the programs read of the games and their delays.
type kernelState struct {
	Games  map[bpfobj.CGameKey]bpfobj.CGame
	Delays map[bpfmaps.Key]bpfobj.CRule
	Ports  bpfobj.CPorts
}

func readKernel(t *testing.T, r *Rules) kernelState {
	t.Helper()
	state := kernelState{
		Games:  map[bpfobj.CGameKey]bpfobj.CGame{},
		Delays: map[bpfmaps.Key]bpfobj.CRule{},
	}
	bpftest.Must(t, bpfmaps.Each(r.maps[bpfobj.CMapGames], func(key bpfobj.CGameKey, game *bpfobj.CGame) {
		state.Games[key] = *game
	}))
	bpftest.Must(t, bpfmaps.Each(r.maps[bpfobj.CMapDelays], func(key bpfmaps.Key, rule *bpfobj.CRule) {
		state.Delays[key] = *rule
	}))
	bpftest.Must(t, r.maps[bpfobj.CMapGamePorts].Lookup(bpfmaps.OnlyKey, &state.Ports))
	return state
}

func TestAFailedSetGamesLeavesTheGamesAndDelaysAsTheyWere(t *testing.T) {
	const udp = bpfobj.CProtocolPROTOCOL_UDP
	const tcp = bpfobj.CProtocolPROTOCOL_TCP
	old := Games{
		gameOn(udp, 1): bpfobj.CFormatFORMAT_QUAKE3,
		gameOn(udp, 2): bpfobj.CFormatFORMAT_QUAKE3,
		gameOn(tcp, 3): bpfobj.CFormatFORMAT_TCP,
	}
	// One game changes its format, two go, and four come.
	wanted := Games{
		gameOn(udp, 1): bpfobj.CFormatFORMAT_NETCHAN,
		gameOn(udp, 4): bpfobj.CFormatFORMAT_QUAKE3,
		gameOn(tcp, 5): bpfobj.CFormatFORMAT_TCP,
		gameOn(tcp, 6): bpfobj.CFormatFORMAT_TCP,
		gameOn(tcp, 7): bpfobj.CFormatFORMAT_TCP,
	}
	client := netip.MustParseAddrPort("192.0.2.1:5000")

	for name, c := range map[string]struct {
		room   map[string]uint32
		frozen string
		more   Games
	}{
		"a game without a port":     {more: Games{gameOn(udp, 0): bpfobj.CFormatFORMAT_QUAKE3}},
		"an unknown format":         {more: Games{gameOn(udp, 8): 9999}},
		"the games map is full":     {room: map[string]uint32{bpfobj.CMapGames: 5}},
		"the delays map is full":    {room: map[string]uint32{bpfobj.CMapDelays: 4}},
		"the games are read-only":   {frozen: bpfobj.CMapGames},
		"the last write is refused": {frozen: bpfobj.CMapGamePorts},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRules(t, c.room)
			bpftest.Must(t, r.SetGames(old))
			for game := range old {
				bpftest.Must(t, r.SetDelays(game, []Delay{{Client: client, Added: time.Millisecond}}))
			}
			if c.frozen != "" {
				bpftest.Must(t, r.maps[c.frozen].Freeze())
			}
			before := readKernel(t, r)

			games := maps.Clone(wanted)
			maps.Copy(games, c.more)
			if err := r.SetGames(games); err == nil {
				t.Fatal("it has not failed")
			}
			if diff := cmp.Diff(before, readKernel(t, r)); diff != "" {
				t.Errorf("the maps have changed:\n%s", diff)
			}
			for game := range old {
				if got := r.Delays(game); got[client] != time.Millisecond {
					t.Errorf("port %d has the delays %v", game.Port, got)
				}
			}
			for key, p := range r.ports {
				if p.unusedSince != 0 || before.Games[key] != p.game {
					t.Errorf("our copy has %+v for %+v", p, key)
				}
			}
			if err := r.SetDelays(gameOn(udp, 4), nil); err == nil {
				t.Error("a new game has been added")
			}
		})
	}
}

func TestSetGamesKeepsTheDelaysOfThoseThatStay(t *testing.T) {
	r := newRules(t, nil)
	stays := gameOn(bpfobj.CProtocolPROTOCOL_UDP, 1)
	goes := gameOn(bpfobj.CProtocolPROTOCOL_TCP, 2)
	client := netip.MustParseAddrPort("192.0.2.1:5000")
	bpftest.Must(t, r.SetGames(Games{stays: bpfobj.CFormatFORMAT_QUAKE3, goes: bpfobj.CFormatFORMAT_TCP}))
	for _, game := range []bpfmaps.Source{stays, goes} {
		bpftest.Must(t, r.SetDelays(game, []Delay{{Client: client, Added: time.Millisecond}}))
	}

	bpftest.Must(t, r.SetGames(Games{stays: bpfobj.CFormatFORMAT_NETCHAN}))
	state := readKernel(t, r)
	if len(state.Delays) != 1 || state.Delays[stays.To(client)].DelayNs != uint64(time.Millisecond) {
		t.Errorf("the kernel has the delays %v", state.Delays)
	}
	if len(state.Games) != 2 || state.Ports.Words[0] != 1<<1|1<<2 {
		t.Errorf("the port of the game that goes is not looked at for its ramp: %v", state.Games)
	}
}

func TestARollBackRestoresADeletedDelay(t *testing.T) {
	r := newRules(t, nil)
	client := netip.MustParseAddrPort("192.0.2.1:5000")
	bpftest.Must(t, r.SetGames(Games{udpGame: bpfobj.CFormatFORMAT_QUAKE3}))
	bpftest.Must(t, r.SetDelays(udpGame, []Delay{{Client: client, Added: time.Millisecond}}))
	before := readKernel(t, r)

	var tx transaction
	bpftest.Must(t, r.writeGames(&tx, nil, nil))
	if delays := readKernel(t, r).Delays; len(delays) != 0 {
		t.Fatalf("nothing was deleted: %v", delays)
	}
	bpftest.Must(t, tx.rollBack())
	if diff := cmp.Diff(before, readKernel(t, r)); diff != "" {
		t.Errorf("the maps have changed:\n%s", diff)
	}
}
