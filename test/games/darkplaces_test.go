package games

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"evenping/rcon"
	"evenping/test/internal/rig"
)

func TestEngineDarkPlaces(t *testing.T) {
	rig.NeedSlow(t, "/usr/games/nexuiz-server")
	for _, secure := range []string{"0", "1", "2"} {
		t.Run("rcon_secure "+secure, func(t *testing.T) {
			s := newRealServer(t, "nexuiz", "127.0.0.1:26000")
			s.write("data/server.cfg", "sv_public 0\nmaxplayers 24\nbot_number 16\nbot_join_empty 1\nskill 0\n"+
				"rcon_secure "+secure+"\nrcon_password "+rig.Password+"\n")
			s.start("/usr/games/nexuiz-server -userdir " + s.dir +
				" +sv_public 0 -port 26000 +exec server.cfg +map aggressor")
			s.await(func(rows []rcon.Row) bool { return len(rows) == 16 }) // two datagrams' worth

			received := joinDarkPlaces(t, s.host.ListenUDP("127.0.0.2:40000"), s.addr)
			var human rcon.Row
			s.await(func(rows []rcon.Row) bool {
				rows = slices.DeleteFunc(rows, func(row rcon.Row) bool { return row.Skip == rcon.Bot })
				if len(rows) == 1 {
					human = rows[0]
				}
				return human.Addr.String() == "127.0.0.2:40000" && human.Name == "newcomer" && human.Spectator
			})
			const message = "evenping: 40 ms added to your ping"
			rig.Must(t, s.inside(func() error { return s.client.Tell(t.Context(), rig.Password, human, message) }))
			rig.Eventually(t, 20*second, func() error {
				if !strings.Contains(received(), "tells you> "+message+"\n") {
					return errors.New("the player was not told")
				}
				return nil
			})
			s.checkCommand("127.0.0.2:40000")
		})
	}
}

// joinDarkPlaces connects and spawns, and acknowledges the reliable messages, which received returns.
func joinDarkPlaces(t *testing.T, conn *net.UDPConn, addr string) (received func() string) {
	const (
		reliable    = 1 << 16
		acknowledge = 2 << 16
		unreliable  = 16 << 16
	)
	server := netip.MustParseAddrPort(addr)
	challenge := request(t, conn, server, "getchallenge", "challenge ")
	request(t, conn, server, `connect\protocol\darkplaces 3\protocols\DP7\challenge\`+challenge, "accept")
	var (
		mu   sync.Mutex
		text string
	)
	go eachPacket(conn, func(packet []byte) {
		if binary.BigEndian.Uint32(packet)&reliable != 0 {
			mu.Lock()
			defer mu.Unlock()
			text += string(packet[8:])
			_, _ = conn.WriteToUDPAddrPort(append(binary.BigEndian.AppendUint32(nil, acknowledge|8), packet[4:8]...), server)
		}
	})
	for i, command := range []string{"name newcomer", "prespawn", "spawn", "begin"} {
		time.Sleep(300 * ms)
		body := stringCommand + command + "\x00"
		header := binary.BigEndian.AppendUint32(nil, unreliable|uint32(8+len(body)))
		header = binary.BigEndian.AppendUint32(header, uint32(i))
		_, err := conn.WriteToUDPAddrPort(append(header, body...), server)
		rig.Must(t, err)
	}
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return text
	}
}
