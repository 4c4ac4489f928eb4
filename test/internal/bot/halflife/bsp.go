package halflife

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// The parts of a Half-Life map that the room needs. It has nothing to draw.
const (
	entitiesLump  = 0
	planesLump    = 1
	texturesLump  = 2
	nodesLump     = 5
	clipNodesLump = 9
	leavesLump    = 10
	modelsLump    = 14
	lumpCount     = 15
)

// The room is a cube around the origin.
const (
	half  = 256
	walls = 6
)

// What fills a part of the map.
const (
	empty = -1
	solid = -2
)

// A hull is the room as a body of one size can move in it. These are half the sizes: a point,
// a player, a large monster, and a player who ducks.
var hulls = [][3]float32{{0, 0, 0}, {16, 16, 36}, {32, 32, 32}, {16, 16, 18}}

// bsp is the room as a map file, of version 30.
func bsp() []byte {
	var lumps [lumpCount][]byte
	add := func(lump int, values ...any) {
		for _, value := range values {
			lumps[lump], _ = binary.Append(lumps[lump], binary.LittleEndian, value) // all have a fixed size
		}
	}

	add(entitiesLump, entities())
	add(texturesLump, int32(0))

	bounds := []int16{-half, -half, -half, half, half, half}
	for hull, size := range hulls {
		for wall := range walls {
			plane := int32(hull*walls + wall)
			axis := wall / 2
			var normal [3]float32
			normal[axis] = 1
			add(planesLump, normal, side(wall)*(half-size[axis]), int32(axis))

			// A point's tree ends in leaves, and the others in contents.
			if hull == 0 {
				const solidLeaf, emptyLeaf = -1, -2
				add(nodesLump, plane, children(wall, 0, emptyLeaf, solidLeaf), bounds, [2]uint16{})
			} else {
				add(clipNodesLump, plane, children(wall, (hull-1)*walls, empty, solid))
			}
		}
	}

	const seesAll = -1
	add(leavesLump, []int32{solid, seesAll}, bounds, [8]byte{})
	add(leavesLump, []int32{empty, seesAll}, bounds, [8]byte{})

	firstNodes := []int32{0, 0, walls, 2 * walls}
	const emptyLeaves = 1
	add(modelsLump, []float32{-half, -half, -half, half, half, half, 0, 0, 0}, firstNodes, []int32{emptyLeaves, 0, 0})

	file := binary.LittleEndian.AppendUint32(nil, 30)
	offset := 4 + 8*lumpCount
	for _, lump := range lumps {
		file = binary.LittleEndian.AppendUint32(file, uint32(offset))
		file = binary.LittleEndian.AppendUint32(file, uint32(len(lump)))
		offset += len(lump)
	}
	return append(file, slices.Concat(lumps[:]...)...)
}

// side says at which end of its axis a wall stands.
func side(wall int) float32 { return float32(1 - wall%2*2) }

// children are what lies before and behind a wall's plane. Inside the room, that is the next wall's node.
func children(wall, firstNode int, inside, outside int16) [2]int16 {
	if wall < walls-1 {
		inside = int16(firstNode + wall + 1)
	}
	if side(wall) > 0 {
		return [2]int16{outside, inside}
	}
	return [2]int16{inside, outside}
}

// entities has a place to start in each quarter of the floor.
func entities() []byte {
	text := []byte("{\n\"classname\" \"worldspawn\"\n}\n")
	for _, x := range []int{-half / 2, half / 2} {
		for _, y := range []int{-half / 2, half / 2} {
			const spawn = "{\n\"classname\" \"info_player_deathmatch\"\n\"origin\" \"%d %d %d\"\n}\n"
			text = fmt.Appendf(text, spawn, x, y, -half+40)
		}
	}
	return append(text, make([]byte, 4-len(text)%4)...) // ends the text, and aligns what follows
}
