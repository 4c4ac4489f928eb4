package quakedata

import "bytes"

// Quake2 is what Yamagi and Q2PRO need in baseq2, as servers and as clients.
func Quake2() Files {
	files := Files{
		"maps/" + Map + ".bsp": quake2Map(),
		"pics/colormap.pcx":    blankPCX(256, 320),
		"pics/conchars.pcx":    blankPCX(128, 128),
		"pics/conback.pcx":     blankPCX(320, 240),
		"pics/16to8.dat":       make([]byte, 1<<16),
		"default.cfg":          []byte("\n"),
	}
	// A client would look for these again in each frame.
	for _, name := range []string{"num_0", "num_1", "i_health", "w_blaster"} {
		files["pics/"+name+".pcx"] = blankPCX(16, 24)
	}
	return files
}

// quake2Map is of version 38. Each wall is a node, with a solid leaf behind it that has a brush of one side.
func quake2Map() []byte {
	const (
		solid     = 1
		noCluster = -1
		inside    = 1 // the room's leaf, and its area
		last      = -1
	)
	leaves := pack(
		int32(solid), []int16{noCluster, 0}, bounds, [4]uint16{},
		int32(0), []int16{0, inside}, bounds, []uint16{0, 1, 0, 0},
	)
	var nodes, leafBrushes, brushes, sides []byte
	for i := range walls {
		next := i + 1
		if next == len(walls) {
			next = leaf(inside)
		}
		var faces uint16
		if i == 0 {
			faces = 1
		}
		nodes = pack(nodes, []int32{int32(i), int32(next), int32(leaf(2 + i))}, bounds, []uint16{0, faces})
		leaves = pack(leaves, int32(solid), []int16{noCluster, 0}, bounds, []uint16{0, 0, uint16(i), 1})
		leafBrushes = pack(leafBrushes, uint16(i))
		brushes = pack(brushes, []int32{int32(i), 1, solid})
		sides = pack(sides, []uint16{uint16(i), 0})
	}

	return bspFile(pack([]byte("IBSP"), int32(38)), [][]byte{
		entities(),
		planes(),
		floorCorners,
		pack([]int32{1, 12, 12}, []byte{1}), // the one cluster sees and hears itself
		nodes,
		pack(textureAxes, [2]int32{}, padded("floor", 32), int32(last)),
		floorFace,
		nil, // light
		leaves,
		pack(uint16(0)), // the room's faces
		leafBrushes,
		floorEdges,
		floorOutline,
		pack(modelBounds, []int32{0, 0, 1}),
		brushes,
		sides,
		nil,                 // unused
		pack([2][2]int32{}), // areas
		nil,                 // their portals
	})
}

// blankPCX has one colour of a black palette.
func blankPCX(width, height uint16) []byte {
	const (
		headerSize   = 128
		paletteFlag  = 12
		paletteBytes = 3 * 256
	)
	// Version 5, run-length coded, 8 bits, the corners, and then one plane and its bytes to a line.
	header := pack([]byte{10, 5, 1, 8}, []uint16{0, 0, width - 1, height - 1}, [53]byte{}, uint8(1), width)
	pixels := bytes.Repeat([]byte{1}, int(width)*int(height))
	return pack(padded(string(header), headerSize), pixels, uint8(paletteFlag), [paletteBytes]byte{})
}
