package rig

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"
)

// The code words of the bytes 0 to 15 in Quake 3's packets.
var codeWords = strings.Fields("01 11011 0001001 0011011 10000101 10001000 0000100 111111 " +
	"10101 0010110 1001011 1101000 1100100 101101 10011100 001101010")

// QuakeClient acknowledges a flow's packets as a Quake 3 client does.
type QuakeClient struct {
	Flow     *Flow
	Qport    uint16
	Checksum bool // the header form of ioquake3's newer protocol
	// Header, if set, makes another engine's packet instead.
	Header func(sequence, acknowledged uint32) []byte

	sequence atomic.Uint32
}

// Play answers 127 times a second, as if from the given distance.
// That rate is in step with no server's, so some packets are acknowledged without a wait, and show the true distance.
func (c *QuakeClient) Play(server string, distance time.Duration) (stop func()) {
	return Repeat(c.Flow.t, 127, func() {
		acknowledged := c.Flow.Newest(time.Now().Add(-distance))
		c.Send(server, c.Packet(c.sequence.Add(1), acknowledged))
	})
}

// Sequence is that of its latest packet.
func (c *QuakeClient) Sequence() uint32 { return c.sequence.Load() }

// Send sends any bytes from the client's address and port.
func (c *QuakeClient) Send(server string, packet []byte) {
	_, _ = c.Flow.conn.WriteToUDPAddrPort(packet, netip.MustParseAddrPort(server)) // a game lives with loss
}

// Packet acknowledges the flow's packet of the given number.
func (c *QuakeClient) Packet(sequence uint32, acknowledged int) []byte {
	if c.Header != nil {
		return c.Header(sequence, binary.LittleEndian.Uint32(encodeNumber(acknowledged)))
	}
	packet := binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(nil, sequence), c.Qport)
	if c.Checksum {
		packet = binary.LittleEndian.AppendUint32(packet, (sequence+1)*0x2545f491)
	}
	var bits string
	for _, b := range append([]byte{9, 14, 3, 0}, encodeNumber(acknowledged)...) { // after a server id
		bits += codeWords[b]
	}
	packed := make([]byte, len(bits)/8+1)
	for i, bit := range bits {
		packed[i/8] |= byte(bit-'0') << (i % 8)
	}
	return append(packet, packed...)
}

// Newest returns the number of the last packet that had arrived by the given time.
func (f *Flow) Newest(by time.Time) int {
	// The flow's own reader may be waiting for a core, which would make the client seem further away.
	if receiver, err := f.conn.SyscallConn(); err == nil {
		_ = receiver.Control(f.readWaiting) // it fails only once the test is over
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := len(f.arrivals) - 1; i >= 0; i-- {
		if a := f.arrivals[i]; !a.sent.Add(a.hold).After(by) {
			return a.seq
		}
	}
	return 0
}
