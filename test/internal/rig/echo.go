package rig

import (
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const echoLen = 100

// EchoServer is a TCP game that sends every message straight back.
type EchoServer struct {
	t     T
	mu    sync.Mutex
	conns []*net.TCPConn
}

// NewEchoServer listens on all of the host's addresses.
func NewEchoServer(h *Host, port int) *EchoServer {
	h.t.Helper()
	var listener *net.TCPListener
	h.Do(func() (err error) {
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{Port: port})
		return err
	})
	h.t.Cleanup(func() { listener.Close() })
	s := &EchoServer{t: h.t}
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			s.mu.Lock()
			s.conns = append(s.conns, conn)
			s.mu.Unlock()
			// The wrappers keep io.Copy from splicing, which a game would not do.
			go func() { _, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}) }()
		}
	}()
	h.t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, conn := range s.conns {
			conn.Close()
		}
	})
	return s
}

// Retransmissions counts the segments that the server has sent again.
func (s *EchoServer) Retransmissions() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		n += int(tcpInfo(s.t, conn).Total_retrans)
	}
	return n
}

func tcpInfo(t T, conn *net.TCPConn) (info *unix.TCPInfo) {
	Control(t, conn, func(fd int) (err error) {
		info, err = unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
		return err
	})
	return info
}

// EchoClient times its own round trips to an EchoServer.
type EchoClient struct {
	// Flow's holds are whole round trips.
	*Flow
	Conn *net.TCPConn
}

// NewEchoClient connects from an address of the host. With delayACKs it never acknowledges at once.
func NewEchoClient(h *Host, from netip.Addr, server string, delayACKs bool) EchoClient {
	h.t.Helper()
	var conn *net.TCPConn
	h.Do(func() (err error) {
		to := net.TCPAddrFromAddrPort(netip.MustParseAddrPort(server))
		conn, err = net.DialTCP("tcp", &net.TCPAddr{IP: from.AsSlice()}, to)
		return err
	})
	h.t.Cleanup(func() { conn.Close() })
	raw, err := conn.SyscallConn()
	Must(h.t, err)

	c := EchoClient{Conn: conn, Flow: &Flow{Addr: conn.LocalAddr().String(), t: h.t, write: func(message []byte) error {
		if delayACKs { // the kernel keeps turning this back on
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 0) })
		}
		_, err := conn.Write(message)
		return err
	}}}
	go func() {
		message := make([]byte, echoLen)
		for {
			if _, err := io.ReadFull(conn, message); err != nil {
				return
			}
			c.recordArrival(message, time.Now())
		}
	}()
	return c
}

// Play sends bursts of messages at the given rate.
func (c EchoClient) Play(hertz, burst int) (stop func()) {
	return Repeat(c.t, hertz, func() {
		for range burst {
			c.Send(echoLen)
		}
	})
}

// Retransmissions counts the segments that the client has sent again.
func (c EchoClient) Retransmissions() int { return int(tcpInfo(c.t, c.Conn).Total_retrans) }
