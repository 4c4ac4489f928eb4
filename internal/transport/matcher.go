package transport

import (
	"slices"
	"time"
)

const (
	// So many of the server's packets are remembered: over half a second's, at the most that the kernel copies.
	rememberedPackets = 160
	// An acknowledgement that takes longer is of another packet with the same id.
	longestRoundTrip = 2 * time.Second
	// Packets with one id that leave this close together are parts of one message.
	sameBurst = 2 * time.Millisecond

	// Each acknowledgement of a new packet adds one to a reader's score, and each of a packet
	// that was never sent costs more. So the score rises only while over three quarters match.
	mismatchCost = 3
	provenScore  = 6
	highestScore = 30
)

// Sample bounds one round trip, without any hold.
type Sample struct {
	// Least is known only for a client that is Bounded.
	Least, Most time.Duration
}

// matcher pairs one client's acknowledgements with the server's packets, as one reader reads them.
type matcher struct {
	*reader
	recent []sentPacket // the oldest first
	score  int
	// lastAck is when the client last acknowledged one of them.
	lastAck time.Time
}

type sentPacket struct {
	id        id
	departure time.Time
	answered  bool
	// resent says that an acknowledgement could be of either copy, and so gives no sample.
	resent bool
}

func (m *matcher) find(wanted id) *sentPacket {
	for i := len(m.recent) - 1; i >= 0; i-- {
		if m.recent[i].id == wanted {
			return &m.recent[i]
		}
	}
	return nil
}

func (m *matcher) noteSent(p Packet) {
	for _, id := range m.sent(p.Payload) {
		earlier := m.find(id)
		switch {
		case earlier == nil:
			if len(m.recent) == rememberedPackets {
				m.recent = slices.Delete(m.recent, 0, rememberedPackets/8)
			}
			m.recent = append(m.recent, sentPacket{id: id, departure: p.At})
		case p.At.Sub(earlier.departure) > longestRoundTrip && earlier.answered: // the numbers have started again
			*earlier = sentPacket{id: id, departure: p.At}
		case p.At.Sub(earlier.departure) > sameBurst:
			earlier.resent = true
		}
	}
}

// noteReceived scores a client's packet. If it is the first to acknowledge some packets, it times the newest of them.
func (m *matcher) noteReceived(p Packet) (sample Sample, ok bool) {
	ids := m.acknowledged(p.Payload)
	var (
		known, fresh bool
		newest       time.Time
	)
	for _, id := range ids {
		sent := m.find(id)
		if sent == nil {
			continue
		}
		known = true
		if sent.answered || p.At.Sub(sent.departure) > longestRoundTrip {
			continue
		}
		sent.answered = true
		fresh = true
		if !sent.resent && sent.departure.After(newest) {
			newest = sent.departure
		}
	}

	switch {
	case fresh:
		m.score = min(m.score+1, highestScore)
	case len(ids) > 0 && !known:
		m.score = max(m.score-mismatchCost, 0)
	}
	previousAck := m.lastAck
	if known {
		m.lastAck = p.At
	}
	if newest.IsZero() {
		return Sample{}, false
	}
	sample.Most = p.At.Sub(newest)
	if m.bounded {
		sample.Least = max(previousAck.Sub(newest), -longestRoundTrip)
	}
	return sample, true
}
