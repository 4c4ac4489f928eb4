package room

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// The parts of a Quake 3 map that a server needs. There is nothing for a client to draw.
const (
	entitiesLump    = 0
	materialsLump   = 1
	planesLump      = 2
	nodesLump       = 3
	leavesLump      = 4
	leafBrushesLump = 6
	modelsLump      = 7
	brushesLump     = 8
	sidesLump       = 9
	lumpCount       = 17
)

// BSP is the room as a map file for Quake 3.
func BSP() []byte { return mapFile(46, "info_player_deathmatch") }

// EnemyTerritoryBSP is the room as a map file for Enemy Territory, with places for spectators and for each team.
func EnemyTerritoryBSP() []byte {
	return mapFile(47, "info_player_deathmatch", "team_CTF_redspawn", "team_CTF_bluespawn", "team_WOLF_objective")
}

// mapFile gives the spawn points each class in turn. Its tree has one leaf, which holds every solid.
func mapFile(version uint32, spawnClasses ...string) []byte {
	var lumps [lumpCount][]byte
	add := func(lump int, values any) {
		lumps[lump], _ = binary.Append(lumps[lump], binary.LittleEndian, values) // all have a fixed size
	}

	add(entitiesLump, []byte("{\n\"classname\" \"worldspawn\"\n}\n"))
	for i, at := range spawns() {
		// The flag makes a team's point usable from the start. It means nothing on the others.
		const spawn = `{ "classname" %q "origin" "%g %g %g" "spawnflags" "2" }` + "\n"
		add(entitiesLump, fmt.Appendf(nil, spawn, spawnClasses[i%len(spawnClasses)], at.X, at.Y, at.Z))
	}
	add(entitiesLump, make([]byte, 4-len(lumps[entitiesLump])%4)) // ends the text, and aligns what follows

	const solid = 1
	add(materialsLump, [64]byte{}) // its name
	add(materialsLump, []int32{0, solid})

	solids := slices.Concat(shell, pillars)
	for i, b := range solids {
		// The engine takes a brush's bounds from its first six sides, in this order.
		for side, plane := range [][4]float64{
			{-1, 0, 0, -b.Min.X}, {1, 0, 0, b.Max.X},
			{0, -1, 0, -b.Min.Y}, {0, 1, 0, b.Max.Y},
			{0, 0, -1, -b.Min.Z}, {0, 0, 1, b.Max.Z},
		} {
			add(planesLump, []float32{float32(plane[0]), float32(plane[1]), float32(plane[2]), float32(plane[3])})
			add(sidesLump, []int32{int32(6*i + side), 0})
		}
		add(brushesLump, []int32{int32(6 * i), 6, 0})
		add(leafBrushesLump, int32(i))
	}

	const far = 2 * half
	const firstLeaf = -1
	count := int32(len(solids))
	add(nodesLump, []int32{1, firstLeaf, firstLeaf, -far, -far, -far, far, far, far})
	add(leavesLump, []int32{0, 0, -far, -far, -far, far, far, far, 0, 0, 0, count})
	add(modelsLump, []float32{-far, -far, -far, far, far, far})
	add(modelsLump, []int32{0, 0, 0, count})

	file := binary.LittleEndian.AppendUint32([]byte("IBSP"), version)
	offset := 8 + 8*lumpCount
	for _, lump := range lumps {
		file = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(file, uint32(offset)), uint32(len(lump)))
		offset += len(lump)
	}
	return append(file, slices.Concat(lumps[:]...)...)
}
