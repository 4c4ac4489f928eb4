// Package quake3 is a client's side of OpenArena's protocol, number 71, without I/O or a clock.
// It plays one map, and sends no console commands.
package quake3

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	outOfBand     = "\xff\xff\xff\xff"
	fragmentFlag  = 1 << 31
	fullFragment  = 1300
	keptSnapshots = 32 // snapshots that a new one may build on

	clearServerBytes = 4
	notPlayingYet    = 2 // a snapshot's flag
)

// The parts of a server's message.
const (
	serverNothing      = 1
	serverGameState    = 2
	serverConfigString = 3
	serverBaseline     = 4
	serverCommand      = 5
	serverSnapshot     = 7
	serverEnd          = 8
)

var (
	serverIDSetting     = regexp.MustCompile(`\\sv_serverid\\(\d+)`)
	compensationSetting = regexp.MustCompile(`(?i)\\g_delagHitscan\\1`)
)

// Client turns the server's packets into snapshots, and commands into packets.
type Client struct {
	Name  string
	Qport uint16
	// Compensated is set when the server says that it judges shots by what the shooter saw.
	Compensated bool

	challenge            int32
	challenged, accepted bool

	sent      uint32
	received  int32
	assembled int32 // the sequence that the fragments belong to
	fragments []byte

	// The server's latest reliable command, and its number. Its text is part of the keys.
	commandNumber int32
	lastCommand   string

	serverID, checksumFeed int32
	slot                   int
	baselines              map[int]entity // nil until the game's state has come
	frames                 [keptSnapshots]frame
	deltaAngles            [2]int32
}

// Accepted reports whether the handshake is over. Until then, send a packet a second or for each answer.
func (c *Client) Accepted() bool { return c.accepted }

func (c *Client) handshakePacket() []byte {
	if !c.challenged {
		return []byte(outOfBand + "getchallenge")
	}
	// The engine expects a second, adaptive compression only after "connect" in lower case.
	const userInfo = `\protocol\71\challenge\%d\qport\%d\name\%s\rate\25000\snaps\20\cg_delag\1\cl_guid\%X`
	return fmt.Appendf(nil, outOfBand+`Connect "`+userInfo+`"`, c.challenge, c.Qport, c.Name, md5.Sum([]byte(c.Name)))
}

// Receive takes a packet, which it changes, and returns the snapshot in it, if any. An error ends the connection.
func (c *Client) Receive(packet []byte) (*Snapshot, error) {
	if len(packet) < 8 {
		return nil, errMalformed
	}
	if string(packet[:4]) == outOfBand {
		return nil, c.readHandshake(string(packet[4:]))
	}
	header := binary.LittleEndian.Uint32(packet)
	body := packet[4:]
	sequence := int32(header &^ fragmentFlag)
	if sequence <= c.received {
		return nil, nil
	}
	if header&fragmentFlag != 0 {
		body = c.assemble(sequence, body)
		if body == nil {
			return nil, nil
		}
	}
	c.received = sequence
	scramble(body[min(clearServerBytes, len(body)):], byte(c.challenge^sequence), "")
	return c.readMessage(&reader{data: body})
}

func (c *Client) readHandshake(text string) error {
	if c.accepted {
		return nil
	}
	if reason, refused := strings.CutPrefix(text, "print\n"); refused {
		return fmt.Errorf("the server refuses: %q", strings.TrimSpace(reason))
	}
	if !c.challenged { // a repeated request brings another challenge, but the keys must keep to the one sent back
		_, err := fmt.Sscanf(text, "challengeResponse %d", &c.challenge)
		c.challenged = err == nil
	}
	c.accepted = strings.HasPrefix(text, "connectResponse")
	return nil
}

// assemble returns a message once its last fragment is there.
func (c *Client) assemble(sequence int32, fragment []byte) []byte {
	if sequence != c.assembled {
		c.assembled = sequence
		c.fragments = nil
	}
	start := int(binary.LittleEndian.Uint16(fragment))
	data := fragment[4:]
	if start != len(c.fragments) {
		return nil
	}
	c.fragments = append(c.fragments, data...)
	if len(data) == fullFragment {
		return nil
	}
	return c.fragments
}

func (c *Client) readMessage(r *reader) (snapshot *Snapshot, err error) {
	r.number(32) // acknowledges console commands
	for r.err == nil {
		switch r.byte() {
		case serverEnd:
			return snapshot, nil
		case serverNothing:
		case serverCommand:
			number := r.number(32)
			text := r.text()
			if strings.HasPrefix(text, "disconnect") {
				return nil, fmt.Errorf("the server says %q", text)
			}
			if number > c.commandNumber {
				c.commandNumber = number
				c.lastCommand = text
			}
		case serverGameState:
			c.readGameState(r)
		case serverSnapshot:
			snapshot = c.readSnapshot(r)
		default:
			r.err = errMalformed
		}
	}
	return nil, r.err
}

func (c *Client) readGameState(r *reader) {
	c.commandNumber = r.number(32)
	c.baselines = map[int]entity{}
	for part := r.byte(); part != serverEnd && r.err == nil; part = r.byte() {
		switch part {
		case serverConfigString:
			r.number(16)
			text := r.text()
			if found := serverIDSetting.FindStringSubmatch(text); found != nil {
				id, _ := strconv.Atoi(found[1]) // digits
				c.serverID = int32(id)
			}
			c.Compensated = c.Compensated || compensationSetting.MatchString(text)
		case serverBaseline:
			e := entity{number: int(r.number(entityBits))}
			r.entity(&e)
			c.baselines[e.number] = e
		default:
			r.err = errMalformed
		}
	}
	c.slot = int(r.number(32))
	c.checksumFeed = r.number(32)
}

// readSnapshot returns nil if the snapshot builds on one that was lost, or the client is not in the game yet.
func (c *Client) readSnapshot(r *reader) *Snapshot {
	when := r.number(32)
	age := int32(r.byte())
	flags := r.byte()
	for range r.byte() { // the areas that are open
		r.byte()
	}
	var f frame
	if age > 0 {
		f = c.frames[uint32(c.received-age)%keptSnapshots]
	}
	whole := age == 0 || f.sequence == c.received-age
	f.sequence = c.received
	f.time = time.Duration(when) * time.Millisecond
	r.player(&f)
	r.entities(&f, c.baselines)
	if !whole || c.baselines == nil || flags&notPlayingYet != 0 {
		return nil
	}
	c.frames[c.received%keptSnapshots] = f
	s := f.snapshot(c.slot)
	c.deltaAngles = s.Self.deltaAngles
	return s
}
