package games

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// These clients do just enough to be listed by a server.

const (
	connectionless = "\xff\xff\xff\xff"
	stringCommand  = "\x04"
)

// request sends a connectionless packet, and returns what follows prefix in the answer.
func request(t *testing.T, conn *net.UDPConn, server netip.AddrPort, text, prefix string) string {
	t.Helper()
	_, err := conn.WriteToUDPAddrPort([]byte(connectionless+text), server)
	rig.Must(t, err)
	rig.Must(t, conn.SetReadDeadline(time.Now().Add(20*second)))
	defer func() { rig.Must(t, conn.SetReadDeadline(time.Time{})) }()
	buffer := make([]byte, 2048)
	for {
		n, err := conn.Read(buffer)
		rig.Must(t, err)
		if rest, ok := strings.CutPrefix(string(buffer[:n]), connectionless+prefix); ok {
			rest, _, _ = strings.Cut(rest, "\x00")
			return rest
		}
	}
}

// eachPacket calls f with what is at least eight bytes long, until conn is closed.
func eachPacket(conn *net.UDPConn, f func([]byte)) {
	buffer := make([]byte, 2048)
	for {
		n, err := conn.Read(buffer)
		if err != nil {
			return
		}
		if n >= 8 && !bytes.HasPrefix(buffer, []byte(connectionless)) {
			f(buffer[:n])
		}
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

// emptyQuakeMap is a floor under open space, in version 29 of the BSP format.
func emptyQuakeMap() string {
	pack := func(values ...any) (b []byte) {
		for _, value := range values {
			b, _ = binary.Append(b, binary.LittleEndian, value) // each has a fixed size
		}
		return b
	}
	const (
		empty = -1
		solid = -2
	)
	const (
		entities  = 0
		planes    = 1
		nodes     = 5
		clipNodes = 9
		leaves    = 10
		models    = 14
	)
	lumps := [15][]byte{
		entities: []byte(`{ "classname" "worldspawn" } { "classname" "info_player_start" "origin" "0 0 64" }` +
			` { "classname" "info_player_deathmatch" "origin" "0 0 64" }` + "\x00"),
		planes:    pack([]float32{0, 0, 1, 0}, int32(2)),
		nodes:     pack(int32(0), []int16{-2, -1}, [16]byte{}),
		clipNodes: pack(int32(0), []int16{empty, solid}),
		leaves:    pack([]int32{solid, -1}, [20]byte{}, []int32{empty, -1}, [20]byte{}),
		models:    pack([]float32{-512, -512, -512, 512, 512, 512, 0, 0, 0}, []int32{0, 0, 0, 0, 1, 0, 0}),
	}
	header := pack(int32(29))
	body := []byte(nil)
	for _, lump := range lumps {
		header = append(header, pack(int32(4+8*len(lumps)+len(body)), int32(len(lump)))...)
		body = append(append(body, lump...), make([]byte, -len(lump)&3)...)
	}
	return string(header) + string(body)
}
