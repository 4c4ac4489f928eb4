package quake3

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/spatial/r3"
)

// Snapshot is what the server shows a client of one frame.
type Snapshot struct {
	// Time is on the server's clock, as are all times here.
	Time time.Duration
	Self Self
	// Others are the living players.
	Others []Body
}

// Body is a player, in the map's units and seconds.
type Body struct {
	Slot               int
	Position, Velocity r3.Vec
}

// Self is the client's own player.
type Self struct {
	Body
	Alive bool
	// Commanded is the time of the last command that the server has carried out.
	Commanded time.Duration

	deltaAngles [2]int32 // what the server adds to a command's pitch and yaw
}

// A state is sent as the fields that have changed, in a fixed order. These are their widths in bits.
const float = 0

var (
	entityWidths = [...]int{
		32, float, float, float, float, float, float, float, float, 10,
		float, 8, 8, 8, 8, 10, 8, 19, 10, 8,
		8, float, 32, 8, float, float, float, 24, 16, 8,
		10, 8, 8, float, float, float, 8, float, 32, 32,
		32, float, float, float, float, 32, float, float, float, 32,
		16,
	}
	playerWidths = [...]int{
		32, float, float, 8, float, float, float, float, 16, float, float, 8, 16, 16, 8, 4, 8, 8, 8, 16, 10, 4, 16, 10,
		16, 16, 16, 8, 8, 8, 8, 8, 8, 8, 8, 16, 16, 12, 8, 8, 8, 5, float, float, float, float, 10, 16,
	}
)

// Where the fields that matter here stand in that order.
const (
	entityX     = 1
	entityY     = 2
	entityZ     = 5
	entityVX    = 3
	entityVY    = 4
	entityVZ    = 7
	entityKind  = 11
	entityFlags = 17

	playerX          = 1
	playerY          = 2
	playerZ          = 9
	playerVX         = 4
	playerVY         = 5
	playerVZ         = 10
	playerDeltaPitch = 35
	playerDeltaYaw   = 26
	playerCommanded  = 0
	playerMoveType   = 34
)

const (
	entityBits = 10
	noEntity   = 1<<entityBits - 1
	maxSlots   = 64

	kindPlayer = 1
	flagDead   = 1
	walking    = 0
)

type entity struct {
	number int
	fields [len(entityWidths)]int32
}

// frame is a whole snapshot, kept because later ones are sent as changes to it.
type frame struct {
	sequence int32
	time     time.Duration
	player   [len(playerWidths)]int32
	entities []entity // by number
}

// changes updates fields. An entity's have a short form for zero.
func (r *reader) changes(fields []int32, widths []int, shortZero bool) {
	count := r.byte()
	if count > len(widths) {
		r.err = errMalformed
		return
	}
	for i, width := range widths[:count] {
		switch {
		case !r.flag():
		case shortZero && !r.flag():
			fields[i] = 0
		case width != float:
			fields[i] = r.number(width)
		case r.flag():
			fields[i] = r.number(32)
		default: // a small whole number
			fields[i] = int32(math.Float32bits(float32(r.number(13) - 4096)))
		}
	}
}

// entity updates e, and reports whether it still exists.
func (r *reader) entity(e *entity) bool {
	if r.flag() {
		return false
	}
	if r.flag() {
		r.changes(e.fields[:], entityWidths[:], true)
	}
	return true
}

func (r *reader) player(f *frame) {
	r.changes(f.player[:], playerWidths[:], false)
	if !r.flag() {
		return
	}
	for _, width := range []int{16, 16, 16, 32} { // health and armour, scores, ammunition, power-ups
		if r.flag() {
			for present := r.number(16); present != 0; present &= present - 1 {
				r.number(width)
			}
		}
	}
}

// entities reads changes to f's entities. A new one starts from its baseline.
func (r *reader) entities(f *frame, baselines map[int]entity) {
	f.entities = slices.Clone(f.entities)
	for number := int(r.number(entityBits)); number != noEntity && r.err == nil; number = int(r.number(entityBits)) {
		i, known := slices.BinarySearchFunc(f.entities, number, func(e entity, n int) int { return e.number - n })
		if !known {
			f.entities = slices.Insert(f.entities, i, entity{number, baselines[number].fields})
		}
		if !r.entity(&f.entities[i]) {
			f.entities = slices.Delete(f.entities, i, i+1)
		}
	}
}

func (f *frame) snapshot(slot int) *Snapshot {
	p := &f.player
	s := &Snapshot{Time: f.time, Self: Self{
		Body:        Body{slot, vector(p[playerX], p[playerY], p[playerZ]), vector(p[playerVX], p[playerVY], p[playerVZ])},
		Alive:       p[playerMoveType] == walking,
		Commanded:   time.Duration(p[playerCommanded]) * time.Millisecond,
		deltaAngles: [2]int32{p[playerDeltaPitch], p[playerDeltaYaw]},
	}}
	for _, entity := range f.entities {
		e := entity.fields
		if entity.number >= maxSlots || e[entityKind] != kindPlayer || e[entityFlags]&flagDead != 0 {
			continue
		}
		s.Others = append(s.Others, Body{
			Slot:     entity.number,
			Position: vector(e[entityX], e[entityY], e[entityZ]),
			Velocity: vector(e[entityVX], e[entityVY], e[entityVZ]),
		})
	}
	return s
}

func vector(x, y, z int32) r3.Vec {
	value := func(bits int32) float64 { return float64(math.Float32frombits(uint32(bits))) }
	return r3.Vec{X: value(x), Y: value(y), Z: value(z)}
}
