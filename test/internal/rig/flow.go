package rig

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Every packet starts with its number and the time at which it was sent.
const headerLen = 12

// Flow is numbered packets to one receiver, and what became of each.
type Flow struct {
	// Addr is the receiver's.
	Addr string

	t     T
	write func([]byte) error
	conn  *net.UDPConn // the receiver's, for UDP

	reading sync.Mutex // keeps arrivals in order

	mu               sync.Mutex
	sent             []time.Time
	refused          int
	ignoreLossBefore int // a packet's number
	arrivals         []arrival
}

type arrival struct {
	seq  int
	sent time.Time
	hold time.Duration
}

// UDPFlow goes from a socket to a new one on the given host.
func UDPFlow(from *net.UDPConn, host *Host, addr string) *Flow {
	host.t.Helper()
	conn := host.ListenUDP(addr)
	to := netip.MustParseAddrPort(addr)
	SetOption(host.t, conn, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 64<<20)
	SetOption(host.t, conn, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	raw, err := from.SyscallConn()
	Must(host.t, err)

	var target unix.Sockaddr = &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())}
	if to.Addr().Is4() {
		target = &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}
	}
	// Like a game, and unlike Go, it does not wait for room in the send buffer.
	f := &Flow{Addr: addr, t: host.t, conn: conn, write: func(packet []byte) (err error) {
		_ = raw.Control(func(fd uintptr) { err = unix.Sendto(int(fd), packet, unix.MSG_DONTWAIT, target) })
		return err
	}}
	receiver, err := conn.SyscallConn()
	Must(host.t, err)
	go func() {
		_ = receiver.Read(func(fd uintptr) (done bool) { // it ends when the socket is closed
			f.readWaiting(fd)
			return false
		})
	}()
	return f
}

// readWaiting records all packets that are in the receiver's UDP socket.
func (f *Flow) readWaiting(fd uintptr) {
	f.reading.Lock()
	defer f.reading.Unlock()
	var packet [headerLen]byte
	var control [64]byte
	for {
		n, controlLen, _, _, err := unix.Recvmsg(int(fd), packet[:], control[:], 0)
		if err != nil {
			return
		}
		if n == headerLen {
			f.recordArrival(packet[:], kernelTime(control[:controlLen]))
		}
	}
}

// kernelTime is when the packet arrived, however late we read it.
func kernelTime(control []byte) time.Time {
	data := control[unix.CmsgLen(0):]
	return time.Unix(int64(binary.NativeEndian.Uint64(data)), int64(binary.NativeEndian.Uint64(data[8:])))
}

// TCPFlow is messages of the given size from a server to a client that has connected to it.
func TCPFlow(server *Host, serverAddr string, client *Host, clientAddr string, size int) (*Flow, *net.TCPConn) {
	server.t.Helper()
	var (
		listener   *net.TCPListener
		clientConn *net.TCPConn
		at         = net.TCPAddrFromAddrPort(netip.MustParseAddrPort(serverAddr))
	)
	server.Do(func() (err error) {
		listener, err = net.ListenTCP("tcp", at)
		return err
	})
	defer listener.Close()
	client.Do(func() (err error) {
		clientConn, err = net.DialTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort(clientAddr)), at)
		return err
	})
	serverConn, err := listener.AcceptTCP()
	Must(server.t, err)
	server.t.Cleanup(func() {
		clientConn.Close()
		serverConn.Close()
	})

	SetOption(server.t, clientConn, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	raw, err := clientConn.SyscallConn()
	Must(server.t, err)

	f := &Flow{Addr: clientAddr, t: server.t, write: func(message []byte) error {
		_, err := serverConn.Write(message)
		return err
	}}
	go func() {
		message := make([]byte, size)
		for {
			arrived, ok := readMessage(raw, message)
			if !ok {
				return
			}
			f.recordArrival(message, arrived)
		}
	}()
	return f, serverConn
}

// readMessage fills message from a TCP socket, and returns when its last byte arrived.
func readMessage(raw syscall.RawConn, message []byte) (arrived time.Time, ok bool) {
	control := make([]byte, 64)
	for len(message) > 0 {
		var n int
		var readErr error
		err := raw.Read(func(fd uintptr) bool {
			n, _, _, _, readErr = unix.Recvmsg(int(fd), message, control, 0)
			return !errors.Is(readErr, unix.EAGAIN)
		})
		if err != nil || readErr != nil || n == 0 {
			return time.Time{}, false
		}
		message = message[n:]
	}
	return kernelTime(control), true
}

// SetOption sets a socket option that is a number.
func SetOption(t T, conn syscall.Conn, level, option, value int) {
	t.Helper()
	Control(t, conn, func(fd int) error { return unix.SetsockoptInt(fd, level, option, value) })
}

// Control runs f on the socket's descriptor.
func Control(t T, conn syscall.Conn, f func(fd int) error) {
	t.Helper()
	raw, err := conn.SyscallConn()
	Must(t, err)
	Must(t, raw.Control(func(fd uintptr) { err = f(int(fd)) }))
	Must(t, err)
}

// Next numbers a packet and counts it as sent now.
func (f *Flow) Next(size int) []byte {
	packet := make([]byte, size)
	f.mu.Lock()
	defer f.mu.Unlock()
	copy(packet, encodeNumber(len(f.sent)))
	now := time.Now()
	f.sent = append(f.sent, now)
	binary.LittleEndian.PutUint64(packet[4:], uint64(now.UnixNano()))
	return packet
}

// encodeNumber writes a hex digit to a byte, so that acknowledging a packet takes only 16 code words.
func encodeNumber(seq int) []byte {
	return []byte{byte(seq & 15), byte(seq >> 4 & 15), byte(seq >> 8 & 15), byte(seq >> 12)}
}

func decodeNumber(packet []byte) int {
	return int(packet[0]) | int(packet[1])<<4 | int(packet[2])<<8 | int(packet[3])<<12
}

// Send sends the next packet.
func (f *Flow) Send(size int) {
	if err := f.write(f.Next(size)); err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.refused++
	}
}

func (f *Flow) recordArrival(packet []byte, at time.Time) {
	sent := time.Unix(0, int64(binary.LittleEndian.Uint64(packet[4:])))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.arrivals = append(f.arrivals, arrival{decodeNumber(packet), sent, at.Sub(sent)})
}

// Play sends a packet on each flow, back to back, at the given rate: as a game server does.
// It goes on until stop is called or the test ends.
func Play(t T, hertz, size int, flows ...*Flow) (stop func()) {
	return Repeat(t, hertz, func() {
		for _, f := range flows {
			f.Send(size)
		}
	})
}

// Repeat calls f at the given rate, until stop is called or the test ends.
func Repeat(t T, hertz int, f func()) (stop func()) {
	done := make(chan struct{})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		tick := time.Tick(time.Second / time.Duration(hertz))
		for {
			select {
			case <-done:
				return
			case <-tick:
				f()
			}
		}
	}()
	stop = sync.OnceFunc(func() {
		close(done)
		<-ended
	})
	t.Cleanup(stop)
	return stop
}
