// Package echo times ICMP echo requests to players.
package echo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
	"golang.org/x/sys/unix"

	"evenping/bpf"
)

const (
	// A later reply is ignored.
	replyTimeout = 2 * time.Second
	// So many requests can wait to be sent. Further ones are dropped.
	queueLength = 4096
)

// family is what differs between IPv4 and IPv6.
type family struct {
	network        string
	request, reply icmp.Type
}

var (
	familyIPv4 = family{"ip4:icmp", ipv4.ICMPTypeEcho, ipv4.ICMPTypeEchoReply}
	familyIPv6 = family{"ip6:ipv6-icmp", ipv6.ICMPTypeEchoRequest, ipv6.ICMPTypeEchoReply}
)

// nonce is a request's data. It is random, so that nobody can answer before the request has arrived.
type nonce [16]byte

type request struct {
	to       netip.Addr
	answered func(rtt time.Duration)
	sent     time.Time
}

// Pinger sends the requests of all servers. It opens a socket only once there is a request for it.
type Pinger struct {
	queue chan request
	open  func(family) (net.PacketConn, error)

	// Only Run uses these.
	sockets  map[family]net.PacketConn
	readers  sync.WaitGroup
	sequence uint16
	pruned   time.Time

	mu      sync.Mutex
	pending map[nonce]request
	err     error
}

// NewPinger sends nothing until Run is called.
func NewPinger() *Pinger {
	return &Pinger{
		queue:   make(chan request, queueLength),
		open:    openSocket,
		sockets: map[family]net.PacketConn{},
		pending: map[nonce]request{},
	}
}

// Ping has one request sent, and does not wait. If a reply comes, another goroutine calls answered.
func (p *Pinger) Ping(to netip.Addr, answered func(rtt time.Duration)) {
	select {
	case p.queue <- request{to: to, answered: answered}:
	default:
	}
}

// Err says why the last try to open a socket failed, or is nil.
func (p *Pinger) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Run sends the requests until ctx ends.
func (p *Pinger) Run(ctx context.Context) {
	defer p.close()
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-p.queue:
			p.send(r)
		}
	}
}

func (p *Pinger) close() {
	for _, socket := range p.sockets {
		socket.Close()
	}
	p.readers.Wait()
}

// send ignores a failure to send, since to the caller that is a player who does not answer.
func (p *Pinger) send(r request) {
	f := familyIPv6
	if r.to.Is4() {
		f = familyIPv4
	}
	socket := p.socketFor(f)
	if socket == nil {
		return
	}

	var data nonce
	_, _ = rand.Read(data[:]) // it never fails
	p.sequence++
	message := icmp.Message{Type: f.request, Body: &icmp.Echo{ID: os.Getpid(), Seq: int(p.sequence), Data: data[:]}}
	packet, _ := message.Marshal(nil) // the kernel adds IPv6's checksum

	p.remember(data, r)
	_ = socket.SetWriteDeadline(time.Now().Add(replyTimeout))
	_, _ = socket.WriteTo(packet, &net.IPAddr{IP: r.to.AsSlice()})
}

// remember also forgets the requests that were not answered.
func (p *Pinger) remember(data nonce, r request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.pruned) > replyTimeout {
		maps.DeleteFunc(p.pending, func(_ nonce, old request) bool { return time.Since(old.sent) > replyTimeout })
		p.pruned = time.Now()
	}
	r.sent = time.Now()
	p.pending[data] = r
}

// socketFor returns nil after an error.
func (p *Pinger) socketFor(f family) net.PacketConn {
	if socket, ok := p.sockets[f]; ok {
		return socket
	}
	socket, err := p.open(f)
	p.mu.Lock()
	p.err = err
	p.mu.Unlock()
	if err != nil {
		return nil
	}
	p.sockets[f] = socket
	p.readers.Go(func() { p.read(f, socket) })
	return socket
}

// openSocket gives the socket the priority by which the BPF program knows to leave its packets alone.
func openSocket(f family) (net.PacketConn, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var optionErr error
		err := raw.Control(func(fd uintptr) {
			optionErr = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PRIORITY, int(bpf.CLimitECHO_PRIORITY))
		})
		return errors.Join(err, optionErr)
	}}
	socket, err := config.ListenPacket(context.Background(), f.network, "")
	if errors.Is(err, os.ErrPermission) {
		return nil, errors.New("echo requests need the capability CAP_NET_RAW")
	}
	if err != nil {
		return nil, fmt.Errorf("opening a socket for echo requests: %w", err)
	}
	return socket, nil
}

// read passes on the replies, until the socket is closed.
func (p *Pinger) read(f family, socket net.PacketConn) {
	buffer := make([]byte, 256)
	for {
		n, from, err := socket.ReadFrom(buffer)
		arrived := time.Now()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			continue
		}
		message, err := icmp.ParseMessage(f.reply.Protocol(), buffer[:n])
		if err != nil || message.Type != f.reply {
			continue
		}
		if reply, ok := message.Body.(*icmp.Echo); ok && len(reply.Data) == len(nonce{}) {
			sender, _ := netip.AddrFromSlice(from.(*net.IPAddr).IP)
			p.answer(nonce(reply.Data), sender.Unmap(), arrived)
		}
	}
}

func (p *Pinger) answer(data nonce, from netip.Addr, arrived time.Time) {
	p.mu.Lock()
	r, ok := p.pending[data]
	delete(p.pending, data)
	p.mu.Unlock()

	if rtt := arrived.Sub(r.sent); ok && r.to == from && rtt <= replyTimeout {
		r.answered(rtt)
	}
}
