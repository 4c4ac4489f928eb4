package echo

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/icmp"
)

const ms = time.Millisecond

var (
	playerV4 = netip.MustParseAddr("192.0.2.10")
	playerV6 = netip.MustParseAddr("2001:db8::10")
)

// reply is a packet that comes some time after a request.
type reply struct {
	after   time.Duration
	from    net.Addr
	message icmp.Message
}

// fakeSocket sends nothing. For each request it receives what answer makes of the true reply.
type fakeSocket struct {
	net.PacketConn
	family  family
	answer  func(reply) []reply
	replies chan reply
	closed  chan struct{}
}

func (s *fakeSocket) WriteTo(packet []byte, to net.Addr) (int, error) {
	request, err := icmp.ParseMessage(s.family.request.Protocol(), packet)
	if err != nil || request.Type != s.family.request {
		return 0, errors.New("no echo request")
	}
	message := icmp.Message{Type: s.family.reply, Body: request.Body}
	for _, r := range s.answer(reply{after: 30 * ms, from: to, message: message}) {
		time.AfterFunc(r.after, func() { s.replies <- r })
	}
	return len(packet), nil
}

func (s *fakeSocket) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case <-s.closed:
		return 0, nil, net.ErrClosed
	case r := <-s.replies:
		packet, err := r.message.Marshal(nil)
		return copy(buffer, packet), r.from, err
	}
}

func (*fakeSocket) SetWriteDeadline(time.Time) error { return nil }

func (s *fakeSocket) Close() error {
	close(s.closed)
	return nil
}

func newFakePinger(answer func(reply) []reply) *Pinger {
	p := NewPinger()
	p.open = func(f family) (net.PacketConn, error) {
		return &fakeSocket{family: f, answer: answer, replies: make(chan reply), closed: make(chan struct{})}, nil
	}
	return p
}

func truthful(r reply) []reply { return []reply{r} }

// roundTrips pings once, and returns all that is reported of it.
func roundTrips(p *Pinger, to netip.Addr) []time.Duration {
	var mu sync.Mutex
	var all []time.Duration
	p.Ping(to, func(rtt time.Duration) {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, rtt)
	})
	time.Sleep(3 * replyTimeout)
	mu.Lock()
	defer mu.Unlock()
	return all
}

func TestOnlyThePlayersFirstTimelyReplyIsARoundTrip(t *testing.T) {
	changed := func(change func(*reply)) func(reply) []reply {
		return func(r reply) []reply {
			change(&r)
			return []reply{r}
		}
	}
	once := []time.Duration{30 * ms}
	for name, c := range map[string]struct {
		answer func(reply) []reply
		want   []time.Duration
	}{
		"a reply":      {truthful, once},
		"two replies":  {func(r reply) []reply { return []reply{r, {40 * ms, r.from, r.message}} }, once},
		"none":         {answer: func(reply) []reply { return nil }},
		"a late one":   {answer: changed(func(r *reply) { r.after = replyTimeout + ms })},
		"a stranger's": {answer: changed(func(r *reply) { r.from = &net.IPAddr{IP: net.IPv4(192, 0, 2, 66)} })},
		"other data":   {answer: changed(func(r *reply) { r.message.Body = &icmp.Echo{Data: make([]byte, 16)} })},
		"less data":    {answer: changed(func(r *reply) { r.message.Body = &icmp.Echo{Data: []byte{1}} })},
		"the request itself": {answer: changed(func(r *reply) {
			r.message.Type = map[icmp.Type]icmp.Type{
				familyIPv4.reply: familyIPv4.request, familyIPv6.reply: familyIPv6.request,
			}[r.message.Type]
		})},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newFakePinger(c.answer)
				go p.Run(t.Context())
				for _, player := range []netip.Addr{playerV4, playerV6} {
					if got := roundTrips(p, player); !slices.Equal(got, c.want) {
						t.Errorf("%s: got %v, want %v", player, got, c.want)
					}
				}
			})
		})
	}
}

func TestASocketThatCannotBeOpenedIsReportedAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refused := errors.New("refused")
		var allowed atomic.Bool
		p := newFakePinger(truthful)
		open := p.open
		p.open = func(f family) (net.PacketConn, error) {
			if !allowed.Load() {
				return nil, refused
			}
			return open(f)
		}
		go p.Run(t.Context())

		if got := roundTrips(p, playerV4); got != nil || !errors.Is(p.Err(), refused) {
			t.Errorf("while it is refused: got %v and %v", got, p.Err())
		}
		allowed.Store(true)
		if got := roundTrips(p, playerV4); len(got) != 1 || p.Err() != nil {
			t.Errorf("afterwards: got %v and %v", got, p.Err())
		}
	})
}

func TestUnansweredRequestsNeitherBlockNorPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newFakePinger(func(reply) []reply { return nil })
		pending := func() int {
			synctest.Wait()
			p.mu.Lock()
			defer p.mu.Unlock()
			return len(p.pending)
		}
		for range queueLength + 10 {
			p.Ping(playerV4, nil)
		}
		go p.Run(t.Context())
		if got := pending(); got != queueLength {
			t.Errorf("%d requests were sent, want %d", got, queueLength)
		}

		time.Sleep(replyTimeout + ms)
		p.Ping(playerV4, nil)
		if got := pending(); got != 1 {
			t.Errorf("%d requests are remembered, want only the new one", got)
		}
	})
}
