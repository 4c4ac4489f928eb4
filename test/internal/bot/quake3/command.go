package quake3

import (
	"encoding/binary"
	"math"
	"time"
)

// Weapon is a weapon's number in the game.
type Weapon int32

// The weapons that bots use.
const (
	Machinegun Weapon = 2 + iota
	Shotgun
	Grenades
)

// Command is what a player does from their previous command until Time.
type Command struct {
	Time time.Duration
	// Pitch is downwards, and Yaw from the x axis towards the y axis, in radians.
	Pitch, Yaw float64
	// Forward and Right are keys: -1, 0 or 1.
	Forward, Right int
	Fire           bool
	Weapon         Weapon
}

const (
	clientMove        = 2
	clientMoveNoDelta = 3 // asks for a snapshot that builds on no other
	clientEnd         = 5

	clearClientBytes = 12
)

// Packet is the next one to send. Once the client is playing, it carries the command.
func (c *Client) Packet(command Command) []byte {
	if !c.accepted {
		return c.handshakePacket()
	}
	var w writer
	for _, value := range []int32{c.serverID, c.received, c.commandNumber} {
		w.number(value, 32)
	}
	if c.baselines != nil {
		c.writeMove(&w, command)
	}
	w.number(clientEnd, 8)
	w.bit(0) // the engine takes a stream that ends with its last byte for cut short
	scramble(w.data[min(clearClientBytes, len(w.data)):], byte(c.challenge^c.serverID^c.received), c.lastCommand)

	c.sent++
	header := binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(nil, c.sent), c.Qport)
	return append(header, w.data...)
}

func (c *Client) writeMove(w *writer, command Command) {
	kind := int32(clientMoveNoDelta)
	if c.received != 0 && c.frames[c.received%keptSnapshots].sequence == c.received {
		kind = clientMove
	}
	w.number(kind, 8)
	w.number(1, 8) // one command
	when := int32(command.Time.Milliseconds())
	w.bit(0) // a whole time, not a step
	w.number(when, 32)
	w.bit(1) // fields follow

	var buttons int32
	if command.Fire {
		buttons = 1
	}
	angle := func(radians float64) int32 { return int32(math.Round(radians / math.Pi * (1 << 15))) }
	key := c.checksumFeed ^ c.received ^ hashKey(c.lastCommand) ^ when
	for _, field := range []struct {
		value int32
		width int
	}{
		{angle(command.Pitch) - c.deltaAngles[0], 16},
		{angle(command.Yaw) - c.deltaAngles[1], 16},
		{0, 16}, // roll
		{127 * int32(command.Forward), 8},
		{127 * int32(command.Right), 8},
		{0, 8}, // jump or crouch
		{buttons, 16},
		{int32(command.Weapon), 8},
	} {
		w.bit(1)
		w.number(field.value^key, field.width)
	}
}

// keyByte is a character of a server command, as the keys count it.
func keyByte(b byte) byte {
	if b > 127 || b == '%' {
		return '.'
	}
	return b
}

// scramble is its own reverse.
func scramble(data []byte, key byte, text string) {
	for i := range data {
		if text != "" {
			key ^= keyByte(text[i%len(text)]) << (i % 2)
		}
		data[i] ^= key
	}
}

// hashKey is the hash of a server command that goes into a move's key.
func hashKey(text string) int32 {
	var sum int32
	for i := range min(len(text), 32) {
		sum += int32(keyByte(text[i])) * int32(119+i)
	}
	return sum ^ sum>>10 ^ sum>>20
}
