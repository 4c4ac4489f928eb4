package replay

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// imitation describes the traffic of a game that cannot be run here.
type imitation struct {
	name, format         string
	serverGap, clientGap time.Duration
	// These return a header. A sender numbers its packets from 1, and acknowledges the other's newest.
	server, client func(r *rand.Rand, sequence, acknowledged uint32) []byte
}

// pack puts numbers in a row, each little-endian and as wide as its type.
func pack(fields ...any) (data []byte) {
	for _, field := range fields {
		data, _ = binary.Append(data, binary.LittleEndian, field)
	}
	return data
}

// The layouts are those of Source's public descriptions, of a reimplementation of CoD2, and of CoD4x's and Warsow's code.
func imitations() []traffic {
	const qport = uint16(0x6a31)
	source := func(r *rand.Rand, sequence, acknowledged uint32) []byte {
		const (
			hasChallenge  = uint8(0x20)
			reliableState = uint8(5)
			challenge     = uint32(0x0b71c2e4)
		)
		checksum := uint16(r.Uint32())
		return pack(sequence, acknowledged, hasChallenge, checksum, reliableState, challenge)
	}
	// A client's reliable acknowledgement follows, which rises with each command of the server.
	cod := func(serverID any) func(*rand.Rand, uint32, uint32) []byte {
		return func(_ *rand.Rand, sequence, acknowledged uint32) []byte {
			return pack(sequence, qport, serverID, acknowledged, acknowledged/16)
		}
	}
	warsow := func(r *rand.Rand, sequence, acknowledged uint32) []byte {
		compressed := r.Uint32N(2) << 31
		return pack(sequence, acknowledged|compressed, qport)
	}
	return generate([]imitation{
		{"warsow", "netchan", 50 * ms, 25 * ms, warsow, warsow},
		{"source", "netchan", 15 * ms, 15 * ms, source, source},
		{"source at low rates", "netchan", 50 * ms, 33 * ms, source, source},
		{"cod2", "cod", 50 * ms, 33 * ms, sequenceOnly, cod(uint8(0x10))},
		{"cod4x", "cod", 50 * ms, 10 * ms, sequenceOnly, cod(uint32(0x3172a9c4))},
		{"cod4x with a small server id", "cod", 50 * ms, 10 * ms, sequenceOnly, cod(uint32(16))},
	})
}

// noise is traffic in which nothing is acknowledged. Most of it starts as every Quake engine's does.
func noise() []traffic {
	type header = func(*rand.Rand, uint32, uint32) []byte
	encrypted := func(*rand.Rand, uint32, uint32) []byte { return nil }
	// Numbers below 200 are among those of the server's first packets.
	smallNumbers := func(before ...any) header {
		return func(r *rand.Rand, sequence, _ uint32) []byte {
			return slices.Concat(pack(sequence), pack(before...), pack(r.Uint32N(200), r.Uint32N(200), r.Uint32N(200)))
		}
	}
	all := []imitation{
		{"encrypted", "", 15 * ms, 15 * ms, encrypted, encrypted},
		{"random after the sequence", "", 15 * ms, 15 * ms, sequenceOnly, sequenceOnly},
		{"small numbers", "", 50 * ms, 10 * ms, sequenceOnly, smallNumbers()},
		{"small numbers after a qport", "", 50 * ms, 10 * ms, sequenceOnly, smallNumbers(uint16(7))},
	}
	for _, constant := range []uint32{0, 1, 40} {
		client := func(_ *rand.Rand, sequence, _ uint32) []byte {
			return pack(sequence, slices.Repeat([]uint32{constant}, 6))
		}
		all = append(all, imitation{fmt.Sprint("the constant ", constant), "", 50 * ms, 20 * ms, sequenceOnly, client})
	}
	return generate(all)
}

// counters is traffic in which a client repeats its own sequence where a format expects an acknowledgement.
func counters() (all []traffic) {
	for layout, before := range map[string][]byte{"the sequence": nil, "a qport and a byte": {7, 0, 16}} {
		client := func(_ *rand.Rand, sequence, _ uint32) []byte { return pack(sequence, before, sequence) }
		for _, gap := range []time.Duration{50 * ms, 51 * ms} {
			name := fmt.Sprintf("after %s, every %s", layout, gap)
			all = append(all, imitation{name, "", 50 * ms, gap, sequenceOnly, client}.play(40*ms, 30*time.Second))
		}
	}
	return all
}

func sequenceOnly(_ *rand.Rand, sequence, _ uint32) []byte { return pack(sequence) }

func generate(imitations []imitation) (all []traffic) {
	for _, i := range imitations {
		all = append(all, i.play(40*ms, 8*time.Second))
	}
	return all
}

// play follows each header with random bytes. The client's gaps vary by a tenth, as its frames do.
func (i imitation) play(roundTrip, length time.Duration) traffic {
	random := rand.New(rand.NewPCG(1, 2))
	tr := traffic{name: i.name, format: i.format, roundTrip: roundTrip}
	add := func(at time.Duration, fromClient bool, header []byte) {
		for range 24 + random.IntN(24) {
			header = append(header, byte(random.Uint32()))
		}
		tr.packets = append(tr.packets, packet{at: at, fromClient: fromClient, payload: header})
	}

	var arrivals []time.Duration
	for at := roundTrip; at < length; at += i.clientGap + time.Duration(random.NormFloat64()*float64(i.clientGap)/10) {
		arrivals = append(arrivals, at)
		add(at, true, i.client(random, uint32(len(arrivals)), uint32((at-roundTrip)/i.serverGap)+1))
	}
	for at := time.Duration(0); at < length; at += i.serverGap {
		arrived, _ := slices.BinarySearch(arrivals, at)
		add(at, false, i.server(random, uint32(at/i.serverGap)+1, uint32(arrived)))
	}
	slices.SortStableFunc(tr.packets, func(a, b packet) int { return cmp.Compare(a.at, b.at) })
	return tr
}
