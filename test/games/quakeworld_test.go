package games

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"evenping/rcon"
	"evenping/test/internal/bot/quakedata"
	"evenping/test/internal/rig"
)

func TestEngineMvdsv(t *testing.T) {
	rig.NeedSlow(t, mvdsvProgram)
	for _, crypt := range []string{"1", "0"} {
		t.Run("sv_crypt_rcon "+crypt, func(t *testing.T) {
			s := newRealServer(t, "mvdsv", "127.0.0.1:27500")
			writeGameFiles(t, filepath.Join(s.dir, "id1"), quakedata.QuakeWorld())
			s.write("qw/server.cfg", "sv_progtype 1\nsv_getrealip 0\nmaxclients 8\nmaxspectators 4\n"+
				"sv_enable_cmd_minping 1\n"+
				"sv_crypt_rcon "+crypt+"\nrcon_password "+rig.Password+"\n")
			rig.Must(t, rig.CopyFile(ktxLibrary, filepath.Join(s.dir, "qw/qwprogs.so")))
			server := s.start(mvdsvProgram + " -basedir " + s.dir + " -ip 127.0.0.1 -port 27500")
			s.await(func(rows []rcon.Row) bool { return len(rows) == 0 })

			joinQuakeWorld(t, s.host.ListenUDP("127.0.0.2:40000"), s.addr, `\name\two words`, 20*ms)
			joinQuakeWorld(t, s.host.ListenUDP("127.0.0.3:40000"), s.addr, `\name\watcher\spectator\1`, 80*ms)
			s.await(func(rows []rcon.Row) bool {
				near := func(row rcon.Row, rtt time.Duration) bool {
					return row.Skip == "" && rtt <= row.Ping && row.Ping < rtt+30*ms
				}
				if len(rows) != 2 || !near(rows[0], 20*ms) || !near(rows[1], 80*ms) {
					return false
				}
				t.Logf("at 20 and 80 ms, status says %s and %s", rows[0].Ping, rows[1].Ping)
				return rows[0].Name == "two words" && !rows[0].Spectator && rows[1].Spectator
			})

			rig.Must(t, s.inside(func() error {
				hazards, err := s.client.Hazards(t.Context(), rig.Password)
				if len(hazards) != 1 || !strings.Contains(hazards[0], "sv_enable_cmd_minping") {
					t.Errorf("the hazards are %q", hazards)
				}
				return err
			}))

			var limited bool
			for range 15 {
				_, err := s.poll(rig.Password)
				limited = limited || err != nil
				if errors.Is(err, rcon.ErrRefused) {
					t.Fatal("the rate limit was taken for a wrong password")
				}
			}
			if !limited {
				t.Error("the rate limit was not reached")
			}
			s.await(func(rows []rcon.Row) bool { return len(rows) == 2 })
			if crypt == "1" && strings.Contains(server.Output(), rig.Password) {
				t.Error("the server has printed the password")
			}
			time.Sleep(1100 * ms) // for the rate limit
			s.checkCommand("127.0.0.2:0", "127.0.0.3:0")
		})
	}
}

// joinQuakeWorld connects and spawns, and acknowledges each packet as if from the given distance.
func joinQuakeWorld(t *testing.T, conn *net.UDPConn, addr, userinfo string, distance time.Duration) {
	const (
		qport    = 4242
		reliable = 1 << 31
	)
	server := netip.MustParseAddrPort(addr)
	challenge := request(t, conn, server, "getchallenge\n", "c")
	request(t, conn, server, fmt.Sprintf("connect 28 %d %s \"%s\\rate\\50000\"\n", qport, challenge, userinfo), "j")

	var parity uint32
	var acknowledged atomic.Uint32
	go eachPacket(conn, func(packet []byte) {
		word := binary.LittleEndian.Uint32(packet)
		parity ^= word & reliable
		word = word&^reliable | parity
		time.AfterFunc(distance, func() { acknowledged.Store(word) })
	})
	script := map[uint32]string{5: "new", 25: "pext", 45: "new", 65: "spawn 1 0", 85: "begin 1"}
	var sequence uint32
	rig.Repeat(t, 77, func() {
		sequence++
		packet := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, sequence), acknowledged.Load())
		packet = binary.LittleEndian.AppendUint16(packet, qport)
		if command, ok := script[sequence]; ok {
			packet = append(packet, stringCommand+command+"\x00"...)
		}
		_, _ = conn.WriteToUDPAddrPort(packet, server)
	})
}
