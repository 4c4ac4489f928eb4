package browser

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

const (
	ms       = time.Millisecond
	gameAddr = "198.51.100.1:27960"
	pageAddr = "198.51.100.1:8080"
)

// arena is a real agent and a full stand-in server. The first player is at 10 ms, and the others at 70.
type arena struct {
	box, outside *rig.Host
	agent        *rig.Agent
	nearest      *rig.Flow
	stopPlaying  func()
}

func newArena(t *testing.T, players int, config string) *arena {
	t.Helper()
	a := &arena{box: rig.NewHost(t), outside: rig.NewHost(t)}
	a.box.Connect("eth0", a.outside, "eth0", "numtxqueues 1")
	a.box.IP("addr add 198.51.100.1/24 dev eth0")
	server := rig.NewStandIn(a.box, gameAddr, true)
	var (
		flows []*rig.Flow
		rows  []*rig.StandInPlayer
	)
	for slot := range players {
		addr := fmt.Sprint("198.51.100.", 10+slot)
		a.outside.IP("addr add " + addr + "/24 dev eth0")
		flows = append(flows, rig.UDPFlow(server.UDPConn, a.outside, addr+":40000"))
		rows = append(rows, &rig.StandInPlayer{Flow: flows[slot], Distance: 70 * ms})
	}
	rows[0].Distance = 10 * ms
	server.SetPlayers(rows...)
	a.stopPlaying = rig.Play(t, 20, 200, flows...)

	config += fmt.Sprintf("\n[[server]]\ngame = \"quake3e\"\nrcon = %q\n", gameAddr)
	a.agent = a.box.StartAgent(rig.Launch{Args: []string{"--interface", "eth0", "--backend", "userspace"}, Config: config})
	a.nearest = flows[0]
	a.nearest.IgnoreLossSoFar()
	a.nearest.AwaitHold(60*ms, 3*ms, 20*time.Second)
	return a
}

// connect goes to the page over the same link as the game's packets.
func (a *arena) connect(t *testing.T) (conn *net.TCPConn) {
	t.Helper()
	a.outside.Do(func() (err error) {
		conn, err = net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(pageAddr)))
		return err
	})
	t.Cleanup(func() { conn.Close() })
	return conn
}

// cycleClock notes when cycles end, as systemd would: by the agent's messages to its watchdog.
type cycleClock struct {
	mu   sync.Mutex
	ends []time.Time
}

func newCycleClock(t *testing.T) *cycleClock {
	t.Helper()
	path := filepath.Join(rig.TempDir(t), "notify")
	socket, err := net.ListenPacket("unixgram", path)
	rig.Must(t, err)
	t.Cleanup(func() { socket.Close() })
	t.Setenv("NOTIFY_SOCKET", path)

	c := &cycleClock{}
	go func() {
		message := make([]byte, 256)
		for {
			n, _, err := socket.ReadFrom(message)
			if err != nil {
				return
			}
			if string(message[:n]) == "WATCHDOG=1" {
				c.mu.Lock()
				c.ends = append(c.ends, time.Now())
				c.mu.Unlock()
			}
		}
	}()
	return c
}

// errors returns how far the time between two cycles was from a second, for each cycle in the span.
func (c *cycleClock) errors(span rig.Span) (errors []time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := 1; i < len(c.ends); i++ {
		if c.ends[i].After(span.From) && c.ends[i].Before(span.To) {
			errors = append(errors, (c.ends[i].Sub(c.ends[i-1]) - time.Second).Abs())
		}
	}
	return errors
}

// view loads the chart and then polls each second, as the page does, until ctx ends. It counts the good answers.
func view(ctx context.Context, conn net.Conn, answers *atomic.Int64) error {
	dial := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	client := http.Client{Transport: &http.Transport{DialContext: dial}}
	for query := "?history"; ctx.Err() == nil; query = "" {
		answer, err := client.Get("http://page/server" + query)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(answer.Body)
		answer.Body.Close()
		if err != nil {
			return err
		}
		if !strings.Contains(string(body), `"name":"p31"`) || strings.Contains(string(body), "198.51") {
			return fmt.Errorf("a viewer got %s", body)
		}
		answers.Add(1)
		time.Sleep(time.Second)
	}
	return nil
}

// stall sends a request, and reads nothing.
func (a *arena) stall(t *testing.T, request string) {
	t.Helper()
	conn := a.connect(t)
	rig.Must(t, conn.SetReadBuffer(1))
	_, err := io.WriteString(conn, request)
	rig.Must(t, err)
}

func TestCyclesStayOnTimeWith200Viewers(t *testing.T) {
	const (
		reading = 150
		seconds = 20
	)
	rig.NeedSlow(t)
	clock := newCycleClock(t)
	a := newArena(t, 32, fmt.Sprintf("page = %q", pageAddr))
	time.Sleep(time.Second)
	alone := rig.Watch(seconds / 2 * time.Second)

	ctx, stop := context.WithCancel(t.Context())
	var (
		viewers sync.WaitGroup
		answers atomic.Int64
	)
	for range reading {
		conn := a.connect(t)
		viewers.Go(func() {
			if err := view(ctx, conn, &answers); err != nil {
				t.Error(err)
			}
		})
	}
	// The agent hangs up on a stalled viewer after 10 s, so new ones take their places.
	watched := rig.Span{From: time.Now()}
	for range seconds / 10 {
		for range 25 {
			a.stall(t, "GET /server HTTP/1.1\r\nHo")
			a.stall(t, strings.Repeat("GET /server?history HTTP/1.1\r\nHost: page\r\n\r\n", 100))
		}
		watched.To = rig.Watch(10 * time.Second).To
	}
	stop()
	viewers.Wait()
	a.stopPlaying()

	for name, span := range map[string]rig.Span{"without viewers": alone, "with 200 viewers": watched} {
		cycles := clock.errors(span)
		holds := a.nearest.Errors(span, 60*ms)
		t.Logf("%s: %d cycles, off by %s in the median and %s at most",
			name, len(cycles), rig.Quantile(cycles, 0.5), slices.Max(cycles))
		t.Logf("%s: the hold is off by %s in the median and %s at p99",
			name, rig.Quantile(holds, 0.5), rig.Quantile(holds, 0.99))
	}
	cycles := clock.errors(watched)
	if len(cycles) < seconds-1 || rig.Quantile(cycles, 0.5) > 10*ms || slices.Max(cycles) > 200*ms {
		t.Errorf("the cycles were off by %s", cycles)
	}
	a.nearest.WantHold(watched, 60*ms)
	a.nearest.WantIntact()
	t.Logf("each reading viewer got %.1f answers in %d s", float64(answers.Load())/reading, seconds)
	if answers.Load() < reading*seconds/2 {
		t.Error("the stalled viewers have kept the others waiting")
	}

	begun := time.Now()
	a.agent.Stop()
	if took := time.Since(begun); took > 3*time.Second {
		t.Errorf("with viewers connected, the agent took %s to stop", took)
	}
}
