package test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"evenping/test/internal/rig"
	"evenping/test/standin"
)

// pollRecorder is a server's socket that notes when the first request of each poll comes.
type pollRecorder struct {
	net.PacketConn

	mu    sync.Mutex
	polls []time.Time
}

func (b *pollRecorder) ReadFrom(packet []byte) (int, net.Addr, error) {
	n, from, err := b.PacketConn.ReadFrom(packet)
	if strings.Contains(string(packet[:n]), " status") {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.polls = append(b.polls, time.Now())
	}
	return n, from, err
}

func (b *pollRecorder) since(from time.Time) []time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.polls), from.After)
}

func answerWithGarbage(conn net.PacketConn) {
	random := rand.NewChaCha8([32]byte{})
	packet := make([]byte, 1400)
	for {
		_, from, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		for range 20 {
			_, _ = random.Read(packet)
			copy(packet, "\xff\xff\xff\xffprint\n")
			_, _ = conn.WriteTo(packet, from)
		}
	}
}

func TestDeadServersLeaveTwoHundredOthersOnTime(t *testing.T) {
	l := backendLAN(t)
	const interval = 2 * second
	d := l.duel(true)
	config := serverConfig("duel", game4)
	var (
		healthy         []*pollRecorder
		startDeadServer func()
	)
	for i := range 200 {
		engine := standin.Named([]string{"ioquake3", "etlegacy", "q2pro", "cod4x", "hlds", "darkplaces", "mvdsv"}[i%7])
		addr := fmt.Sprint("127.0.0.1:", 30000+i)
		server := standin.New(engine, rig.Password)
		server.SetPlayers(standin.Players(4)...)
		config += fmt.Sprintf("[[server]]\ngame = %q\nrcon = %q\ninterval = %q\n", engine.Game, addr, interval)
		switch i % 30 {
		case 0: // nothing listens
			startDeadServer = func() { go server.ServeUDP(l.box.ListenUDP(addr)) }
		case 10: // it hangs
			l.box.ListenUDP(addr)
		case 20:
			go answerWithGarbage(l.box.ListenUDP(addr))
		default:
			healthy = append(healthy, &pollRecorder{PacketConn: l.box.ListenUDP(addr)})
			go server.ServeUDP(healthy[len(healthy)-1])
		}
	}
	agent := l.box.StartAgent(l.launch(config))
	d.ann.AwaitHold(60*ms, 3*ms, 10*second)
	span := rig.Watch(4*interval + second)
	d.ann.WantHold(rig.Span{From: span.From.Add(second), To: span.To}, 60*ms)

	var late []time.Duration
	pollsPerTenth := map[time.Time]int{}
	for _, b := range healthy {
		polls := b.since(span.From)
		if len(polls) < 4 {
			t.Fatalf("%s was polled %d times in four intervals", b.LocalAddr(), len(polls))
		}
		for i, at := range polls[1:] {
			late = append(late, (at.Sub(polls[i]) - interval).Abs())
			pollsPerTenth[at.Truncate(interval/10)]++
		}
	}
	median := rig.Quantile(late, 0.5)
	worst := slices.Max(late)
	mostAtOnce := slices.Max(slices.Collect(maps.Values(pollsPerTenth)))
	t.Logf("measured: polls are off schedule by %s in the median, %s at worst; at most %d in a tenth of the interval",
		median, worst, mostAtOnce)
	if median > 20*ms || rig.Guest() && (worst > 100*ms || mostAtOnce > 30) || mostAtOnce > 60 {
		t.Error("the polls are late, or all come at once")
	}

	wantOK := func(want int) {
		t.Helper()
		rig.Eventually(t, 10*second, func() error {
			if got := strings.Count(agent.Command("status --json"), `"state":"ok"`); got != want {
				return fmt.Errorf("%d servers are ok, want %d", got, want)
			}
			return nil
		})
	}
	wantOK(1 + 180)
	startDeadServer()
	wantOK(1 + 181)
}
