//go:build guest

package test

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/standin"
)

// gauges reads what the agent's process holds, from its metrics.
func (l *lan) gauges(addr string) map[string]float64 {
	l.t.Helper()
	var conn net.Conn
	l.box.Do(func() (err error) {
		conn, err = net.Dial("tcp", addr)
		return err
	})
	defer conn.Close()
	fmt.Fprint(conn, "GET /metrics HTTP/1.0\r\n\r\n")
	text, err := io.ReadAll(conn)
	rig.Must(l.t, err)

	gauges := map[string]float64{}
	for _, name := range []string{"go_goroutines", "process_open_fds", "go_memstats_next_gc_bytes"} {
		match := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindSubmatch(text)
		if match == nil {
			l.t.Fatalf("no %s in %s", name, text)
		}
		gauges[name], _ = strconv.ParseFloat(string(match[1]), 64)
	}
	return gauges
}

func TestTenThousandJoinsAndLeavesLeakNothing(t *testing.T) {
	const (
		players = 250
		waves   = 40
		metrics = "127.0.0.1:9464"
	)
	l := newLAN(t, "fq", oneQueue)
	l.box.IP("route add 10.0.0.0/8 via 198.51.100.10")
	game := l.box.ListenUDP(game4)
	server := standin.New(standin.Named("ioquake3"), rig.Password)
	go server.ServeUDP(game)
	config := fmt.Sprintf("metrics = %q\n%s", metrics, serverConfig("ffa", game4, `interval = "1.5s"`))
	agent := l.box.StartAgent(l.launch(config))

	var withPackets int
	play := func(from, to int) map[string]float64 {
		for wave := from; wave < to; wave++ {
			joined := standin.Players(players)
			for i := range joined {
				joined[i].Addr = netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(wave), 0, byte(i)}), 27960)
			}
			server.SetPlayers(joined...)
			time.Sleep(3 * second)
			for _, p := range joined {
				_, _ = game.WriteToUDPAddrPort([]byte("\x01\x00\x00\x00 a snapshot"), p.Addr)
			}
			agent.Lag(joined[0].Addr.String(), 10*ms)
			time.Sleep(2 * second)
			for _, p := range agent.Status().Servers[0].Players {
				withPackets += min(p.Packets, 1)
			}
			agent.Lag(joined[0].Addr.String(), 0)
			if wave%10 == 0 {
				agent.Command("reload")
			}
		}
		server.SetPlayers()
		time.Sleep(130 * second) // past the sweep, and the collection that comes every two minutes
		return l.gauges(metrics)
	}
	warm := play(0, 5)
	after := play(5, 5+waves)
	t.Logf("measured: %d players' packets matched; after the warm-up %v, in the end %v", withPackets, warm, after)

	if withPackets != (5+waves)*players {
		t.Error("not everyone has joined")
	}
	// The one delay is the server's rule for clients who are not listed yet.
	for name, want := range map[string]int{"delays": 1, "lags": 0, "flows": 0, "flow_counts": 0} {
		if n := l.entries(name); n != want {
			t.Errorf("%d entries are left in %s", n, name)
		}
	}
	// That is 30 bytes for each player who has come and gone.
	for name, room := range map[string]float64{
		"go_goroutines":             0,
		"process_open_fds":          0,
		"go_memstats_next_gc_bytes": 300e3 * 1.25,
	} {
		if after[name] > warm[name]+room {
			t.Errorf("%s has grown", name)
		}
	}
}
