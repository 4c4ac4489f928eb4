package bpf_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cilium/ebpf"

	"evenping/bpf"
)

// darkPlacesConnection makes the datagrams of one kind of connection.
type darkPlacesConnection struct {
	*game
	signed   bool
	sequence uint32
}

func forEachDarkPlacesConnection(t *testing.T, test func(c *darkPlacesConnection)) {
	for name, signed := range map[string]bool{"plain": false, "signed": true} {
		t.Run(name, func(t *testing.T) {
			test(&darkPlacesConnection{game: newGame(t, bpf.CFormatFORMAT_DARKPLACES, false), signed: signed})
		})
	}
}

// afterPorts is the rest of a UDP header, and the payload.
func afterPorts(payload []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint16(nil, uint16(8+len(payload))), []byte{0, 0}, payload)
}

func (c *darkPlacesConnection) unreliable(body []byte) []byte {
	var payload []byte
	flags := uint32(0x00100000)
	if c.signed {
		payload = []byte("a sign, 16 bytes")
		flags |= (1 + c.sequence%7) << 28
	}
	payload = binary.BigEndian.AppendUint32(payload, flags|uint32(8+len(body)))
	payload = binary.BigEndian.AppendUint32(payload, c.sequence)
	return afterPorts(append(payload, body...))
}

// sendFrame puts other messages before the frame's entities, of which there are none.
func (c *darkPlacesConnection) sendFrame(frame uint32, before []byte) {
	body := binary.LittleEndian.AppendUint32(append(slices.Clone(before), 57), frame)
	body = binary.LittleEndian.AppendUint32(body, c.sequence)
	c.send(c.toClient(c.unreliable(append(body, 0x00, 0x80))))
}

func (c *darkPlacesConnection) acknowledge(moves int, frames ...uint32) {
	body := bytes.Repeat([]byte{3}, 56*moves)
	for _, frame := range frames {
		body = binary.LittleEndian.AppendUint32(append(body, 50), frame)
	}
	c.sequence++
	c.receive(c.fromClient(c.unreliable(body)))
}

func TestADarkPlacesFrameIsFoundAtEveryOffset(t *testing.T) {
	forEachDarkPlacesConnection(t, func(c *darkPlacesConnection) {
		const (
			first    = 0x00fe_ff00 // the lower bytes take every value
			furthest = 1400 - 11
		)
		// These have the type of the entities, and one of the two zeros that follow it.
		other := bytes.Repeat([]byte{57, 1, 2, 3, 0, 5, 6, 7, 8, 9, 57, 1, 2, 3, 4, 5, 6, 7, 0}, 80)
		for offset := range furthest + 1 {
			frame := uint32(first + offset)
			c.sendFrame(frame, other[len(other)-offset:])
			c.acknowledge(1+offset%3, []uint32{frame - 2, frame - 1, frame}[offset/3%3:]...)
			c.wantSamples(uint64(offset), "after one more frame")
		}
	})
}

// A client repeats an acknowledgement only twice. Its later packets still show that the next frame has not arrived.
func TestADarkPlacesMoveWithoutAcknowledgementNarrowsTheNextSample(t *testing.T) {
	forEachDarkPlacesConnection(t, func(c *darkPlacesConnection) {
		c.sendFrame(7, nil)
		c.acknowledge(2, 7)
		c.sendFrame(8, nil)
		before := c.timing()
		c.acknowledge(2)
		if after := c.timing(); after.HeardNs == before.HeardNs || after.Acknowledged != 7 {
			c.t.Errorf("the move was not noted: %+v", after)
		}
		c.wantSamples(0, "after a move alone")
		c.acknowledge(2, 8)
		c.wantSamples(1, "after the acknowledgement")
	})
}

// On a new map the frames start again from 1, and are rare until the match begins.
func TestDarkPlacesMovesDoNotKeepTheLastMapsFramesAlive(t *testing.T) {
	forEachDarkPlacesConnection(t, func(c *darkPlacesConnection) {
		c.sendFrame(1000, nil)
		c.acknowledge(2, 1000)
		before := c.timing()
		c.sendFrame(1, nil)
		c.acknowledge(2, 1)
		c.acknowledge(2)
		if c.timing().HeardNs != before.HeardNs {
			c.t.Error("a move has put off the silence after which the new numbers are believed")
		}
	})
}

// Encrypted datagrams are as good as random.
func TestEncryptedDarkPlacesIsNotTimed(t *testing.T) {
	g := newGame(t, bpf.CFormatFORMAT_DARKPLACES, false)
	random := rand.NewChaCha8([32]byte{})
	const packets = 2000
	for i := range packets {
		payload := make([]byte, 32+16*(i%20))
		_, _ = random.Read(payload) // it never fails
		g.send(g.toClient(afterPorts(payload)))
		g.receive(g.fromClient(afterPorts(payload)))
	}
	if timing := g.timing(); timing != (bpf.CTiming{}) {
		t.Errorf("something was timed: %+v", timing)
	}
}

func TestDarkPlacesAnswersToQueriesStartNoFlow(t *testing.T) {
	g := newGame(t, bpf.CFormatFORMAT_DARKPLACES, false)
	for _, answer := range []string{"\xff\xff\xff\xffinfoResponse\n", "\x80\x00\x00\x08\x83abc"} {
		g.send(g.toClient(afterPorts([]byte(answer))))
		err := g.objects.Maps[bpf.CMapFlows].Lookup(g.flowKey(), new(bpf.CFlow))
		if !errors.Is(err, ebpf.ErrKeyNotExist) {
			t.Errorf("%q has started a flow: %v", answer, err)
		}
	}
}
