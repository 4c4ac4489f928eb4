package test

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/standin"
)

// The headers follow the engines' source. Debian has no client of theirs to try.
func TestOtherEnginesAreTimedOnTheWireWhenAskedFor(t *testing.T) {
	parallel(t)
	pack := func(fields ...any) (packet []byte) {
		for _, field := range fields {
			packet, _ = binary.Append(packet, binary.LittleEndian, field)
		}
		return append(packet, "the rest of a move"...)
	}
	const (
		qport    = uint16(4242)
		reliable = uint32(1 << 31)
		fragment = uint32(1 << 30)
	)
	for engine, header := range map[string]func(sequence, acknowledged uint32) []byte{
		"q2pro": func(s, a uint32) []byte { return pack(s|reliable, a|reliable, qport) },
		"hlds":  func(s, a uint32) []byte { return pack(s|fragment, a) },
		"cod2":  func(s, a uint32) []byte { return pack(s, qport, uint8(0x31), a) },
		"cod4x": func(s, a uint32) []byte { return pack(s, qport, uint32(0x3172a9c4), a) },
	} {
		t.Run(engine, func(t *testing.T) {
			l := backendLAN(t)
			game := l.box.ListenUDP(game4)
			server := standin.New(standin.Named(engine), rig.Password)
			go server.ServeUDP(game)
			players := standin.Players(2)
			flows := []*rig.Flow{l.flow(game, ann4), l.flow(game, bob4)}
			for i, distance := range []time.Duration{10 * ms, 60 * ms} {
				players[i].Addr = netip.MustParseAddrPort(flows[i].Addr)
				players[i].Ping = 50 * ms
				(&rig.QuakeClient{Flow: flows[i], Header: header}).Play(game4, distance)
			}
			server.SetPlayers(players...)
			rig.Play(t, 20, 200, flows...)

			config := fmt.Sprintf("[[server]]\ngame = %q\nrcon = %q\nping_source = \"wire\"",
				standin.Named(engine).Game, game4)
			l.box.StartAgent(l.launch(config))
			flows[0].AwaitHold(50*ms, 3*ms, 8*second)
			flows[0].WantHoldNear(rig.Watch(3*second), 50*ms)
		})
	}
}
