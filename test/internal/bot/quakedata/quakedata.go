// Package quakedata makes the files without which the engines of Quake and Quake 2 do not start:
// a map of one empty room, and blank pictures and models.
package quakedata

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// Map is the room's name.
const Map = "room"

// Files has the content of each file, by its path in the game's folder.
type Files map[string][]byte

// The room is a cube that reaches so far from the origin.
const half = 256

// walls are planes that face into the room, each as its normal. The floor is first.
var walls = [][3]float32{{0, 0, 1}, {0, 0, -1}, {1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}}

// bounds are those of each node and leaf.
var bounds = []int16{-half, -half, -half, half, half, half}

// Both engines have these lumps in the same form. The only face is the floor.
var (
	floorCorners = pack([][3]float32{
		{-half, -half, -half}, {-half, half, -half}, {half, half, -half}, {half, -half, -half},
	})
	floorEdges   = pack([][2]uint16{{}, {0, 1}, {1, 2}, {2, 3}, {3, 0}})
	floorOutline = pack([]int32{1, 2, 3, 4})
	// The plane and its side, the first edge, their number, the texture, and no light.
	floorFace = pack([]int16{0, 0}, int32(0), []int16{4, 0}, []int32{-1, -1})
	// A face may be at most 256 texels across.
	textureAxes = [2][4]float32{{0.25, 0, 0, 0}, {0, 0.25, 0, 0}}
	modelBounds = []float32{-half, -half, -half, half, half, half, 0, 0, 0}
)

func planes() (lump []byte) {
	const anyDirection = 3
	for _, normal := range walls {
		lump = append(lump, pack(normal, float32(-half), int32(anyDirection))...)
	}
	return lump
}

// entities has places for four players.
func entities() []byte {
	var text strings.Builder
	text.WriteString(`{ "classname" "worldspawn" } { "classname" "info_player_start" }`)
	for _, at := range []string{"128 128", "128 -128", "-128 128", "-128 -128"} {
		fmt.Fprintf(&text, ` { "classname" "info_player_deathmatch" "origin" "%s %d" }`, at, 32-half)
	}
	return []byte(text.String() + "\n\x00")
}

// leaf is how a node refers to one.
func leaf(index int) int { return -1 - index }

// bspFile puts the lumps behind a header and their directory.
func bspFile(header []byte, lumps [][]byte) []byte {
	start := len(header) + 8*len(lumps)
	var body []byte
	for _, lump := range lumps {
		header = append(header, pack(int32(start+len(body)), int32(len(lump)))...)
		body = append(body, lump...)
		body = append(body, make([]byte, -len(lump)&3)...)
	}
	return append(header, body...)
}

// pack takes only values of a fixed size.
func pack(values ...any) (packed []byte) {
	for _, value := range values {
		var err error
		packed, err = binary.Append(packed, binary.LittleEndian, value)
		if err != nil {
			panic(err)
		}
	}
	return packed
}

// padded is a name in a field of the given size.
func padded(name string, size int) []byte {
	field := make([]byte, size)
	copy(field, name)
	return field
}
