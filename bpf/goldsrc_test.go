package bpf_test

import (
	"testing"

	"evenping/bpf"
)

// halfLife is a connection to a server of GoldSrc or Xash3D.
type halfLife struct {
	*game
	cookie         []uint32
	server, client uint32
}

const xashQport = 4711

func newHalfLife(t *testing.T, cookie ...uint32) *halfLife {
	t.Helper()
	return &halfLife{game: newGame(t, bpf.CFormatFORMAT_GOLDSRC, false), cookie: cookie}
}

func (h *halfLife) packet(numbers ...uint32) []byte {
	return datagram(append(h.cookie[:len(h.cookie):len(h.cookie)], numbers...)...)
}

// exchange has the server send so many packets, and the client answer each.
func (h *halfLife) exchange(packets int) {
	for range packets {
		h.server++
		h.send(h.toClient(h.packet(h.server, h.client, 0, 0)))
		h.client++
		h.receive(h.fromClient(h.packet(h.client, h.server, xashQport)))
	}
}

func TestHalfLifeIsTimedWithAndWithoutACookie(t *testing.T) {
	for name, test := range map[string]struct {
		cookie   []uint32
		identity uint64
	}{
		"no cookie":              {nil, 0},
		"a cookie":               {[]uint32{0x9e3779b9, 0x7f4a7c15}, xashQport},
		"a cookie like a header": {[]uint32{3, 2}, xashQport},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHalfLife(t, test.cookie...)
			h.exchange(4)
			before := h.timing().Count
			h.exchange(100)
			h.wantSamples(before+100, "after 100 answers")
			if got := h.timing(); got.Identity != test.identity || got.Acknowledged != uint64(h.server) {
				t.Errorf("the client is %d, and has acknowledged %d of %d", got.Identity, got.Acknowledged, h.server)
			}
		})
	}
}

func TestAPacketWithoutTheCookieGivesNoSample(t *testing.T) {
	h := newHalfLife(t, 0x9e3779b9, 0x7f4a7c15)
	h.exchange(10)
	before := h.timing().Count
	h.send(h.toClient(h.packet(11, 10)))
	h.receive(h.fromClient(datagram(11, 11, xashQport)))
	h.receive(h.fromClient(datagram(0x9e3779b9, 0, 11, 11, xashQport)))
	h.wantSamples(before, "after packets without the cookie")
	h.receive(h.fromClient(h.packet(11, 11, xashQport)))
	h.wantSamples(before+1, "after one with it")
}

func TestADuplicatedPacketIsNotTakenForACookieForLong(t *testing.T) {
	h := newHalfLife(t)
	h.exchange(10)
	before := h.timing().Count
	h.send(h.toClient(h.packet(h.server, h.client-1, 0, 0)))
	h.exchange(10)
	h.wantSamples(before+10, "after the duplicate")
}

// Where both sides send at the same rate, their packets can cross with equal headers.
func TestAHeaderLikeTheServersIsNotTakenForACookie(t *testing.T) {
	h := newHalfLife(t)
	for n := uint32(1); n <= 10; n++ {
		h.send(h.toClient(datagram(n, n-1, 0, 0)))
		h.receive(h.fromClient(datagram(n, n-1, 0, 0, 0)))
	}
	h.wantSamples(8, "after 9 acknowledgements")
}
