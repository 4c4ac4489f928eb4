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
	clientMove       = 2
	clientMoveAfresh = 3 // asks for a snapshot that builds on no other
	clientEnd        = 5

	clearClientBytes = 12
)

// Packet is the next one to send. Once the client is playing, it carries the command.
func (c *Client) Packet(command Command) []byte {
	if !c.accepted {
		return c.greeting()
	}
	var w writer
	for _, value := range []int32{c.serverID, c.received, c.notices} {
		w.number(value, 32)
	}
	if c.baselines != nil {
		c.move(&w, command)
	}
	w.number(clientEnd, 8)
	w.bit(0) // the engine takes a stream that ends with its last byte for cut short
	scramble(w.data[min(clearClientBytes, len(w.data)):], byte(c.challenge^c.serverID^c.received), c.notice)

	c.sent++
	header := binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint32(nil, c.sent), c.Qport)
	return append(header, w.data...)
}

func (c *Client) move(w *writer, command Command) {
	kind := int32(clientMoveAfresh)
	if c.received != 0 && c.frames[c.received%backlog].sequence == c.received {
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
	key := c.feed ^ c.received ^ digest(c.notice) ^ when
	for _, field := range []struct {
		value int32
		width int
	}{
		{angle(command.Pitch) - c.turned[0], 16}, {angle(command.Yaw) - c.turned[1], 16}, {0, 16},
		{127 * int32(command.Forward), 8}, {127 * int32(command.Right), 8}, {0, 8}, {buttons, 16}, {int32(command.Weapon), 8},
	} {
		w.bit(1)
		w.number(field.value^key, field.width)
	}
}

// plain is a character of a notice, as the keys count it.
func plain(b byte) byte {
	if b > 127 || b == '%' {
		return '.'
	}
	return b
}

// scramble is its own reverse.
func scramble(data []byte, key byte, text string) {
	for i := range data {
		if text != "" {
			key ^= plain(text[i%len(text)]) << (i % 2)
		}
		data[i] ^= key
	}
}

func digest(text string) int32 {
	var sum int32
	for i := range min(len(text), 32) {
		sum += int32(plain(text[i])) * int32(119+i)
	}
	return sum ^ sum>>10 ^ sum>>20
}
