package quakedata

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

var (
	pictureName = regexp.MustCompile(`gfx/\w+\.lmp`)
	modelName   = regexp.MustCompile(`progs/\w+\.(mdl|spr)|maps/b_\w+\.bsp`)
	soundName   = regexp.MustCompile(`\w+/\w+\.wav`)
)

// QuakeWorld is what mvdsv and ezQuake need in id1. It has each picture, model and sound that a program names.
func QuakeWorld(programs ...[]byte) Files {
	files := Files{}
	for _, program := range programs {
		for _, name := range pictureName.FindAll(program, -1) {
			files[string(name)] = blankPicture(8, 8)
		}
		for _, name := range modelName.FindAll(program, -1) {
			files[string(name)] = blankModel()
		}
		// It is never played, but the client would ask the server for each one that it lacks.
		for _, name := range soundName.FindAll(program, -1) {
			files["sound/"+string(name)] = nil
		}
	}
	files["maps/"+Map+".bsp"] = quakeMap()
	files["maps/start.bsp"] = quakeMap() // mvdsv loads this one by itself
	files["gfx/palette.lmp"] = make([]byte, 3*256)
	files["gfx/colormap.lmp"] = make([]byte, 64*256+1)
	files["gfx/conback.lmp"] = blankPicture(320, 200)
	files["gfx.wad"] = statusBarPictures()
	return files
}

// quakeMap is of version 29. Each wall is a node, and also one of the tree that players collide with.
func quakeMap() []byte {
	const (
		empty      = -1
		solid      = -2
		allVisible = -1
	)
	var nodes, clipNodes []byte
	for i := range walls {
		next := int16(i + 1)
		nextClip := next
		if i == len(walls)-1 {
			next = int16(leaf(1))
			nextClip = empty
		}
		var faces uint16
		if i == 0 {
			faces = 1
		}
		nodes = pack(nodes, int32(i), []int16{next, int16(leaf(0))}, bounds, []uint16{0, faces})
		clipNodes = pack(clipNodes, int32(i), []int16{nextClip, solid})
	}

	// One texture of 16 by 16 texels, with where each of its four sizes starts.
	textures := pack([]int32{1, 8}, padded("floor", 16), []int32{16, 16, 40, 296, 360, 376}, [340]byte{})
	leaves := pack(
		[]int32{solid, allVisible}, bounds, []uint16{0, 0}, [4]byte{},
		[]int32{empty, allVisible}, bounds, []uint16{0, 1}, [4]byte{},
	)
	return bspFile(pack(int32(29)), [][]byte{
		entities(),
		planes(),
		textures,
		floorCorners,
		nil, // visibility
		nodes,
		pack(textureAxes, [2]int32{}),
		floorFace,
		nil, // light
		clipNodes,
		leaves,
		pack(uint16(0)), // the room's faces
		floorEdges,
		floorOutline,
		pack(modelBounds, [4]int32{}, []int32{1, 0, 1}), // its trees, one leaf and one face
	})
}

func blankPicture(width, height int32) []byte {
	return pack(width, height, bytes.Repeat([]byte{1}, int(width*height)))
}

// blankModel is one triangle. The engine tells a model's format by its first bytes, not by its name.
func blankModel() []byte {
	const side = 8
	// The scale, the origin, a radius and the eyes. Then one skin and its size, and the vertices, triangles and frames.
	header := pack([]byte("IDPO"), int32(6), [10]float32{1, 1, 1}, []int32{1, side, side, 3, 1, 1}, [3]int32{})
	skin := pack(int32(0), [side * side]byte{}, [3][3]int32{})
	triangle := pack([]int32{1, 0, 1, 2})
	frame := pack(int32(0), [2][4]byte{{}, {8, 8, 8}}, padded("stand1", 16), [3][4]byte{{}, {8}, {0, 8}})
	return pack(header, skin, triangle, frame)
}

// statusBarPictures is a WAD2 archive.
func statusBarPictures() []byte {
	const (
		headerSize = 12
		raw        = 0x44
		picture    = 0x42
	)
	var body, directory []byte
	add := func(name string, kind uint8, content []byte) {
		size := int32(len(content))
		directory = pack(directory, int32(headerSize+len(body)), size, size, [4]byte{kind}, padded(name, 16))
		body = append(body, content...)
	}
	add("conchars", raw, bytes.Repeat([]byte{1}, 128*128))
	names := statusBarNames()
	for _, name := range names {
		add(name, picture, blankPicture(320, 24))
	}
	return pack([]byte("WAD2"), int32(1+len(names)), int32(headerSize+len(body)), body, directory)
}

func statusBarNames() []string {
	names := strings.Fields("ram net turtle disc backtile sbar ibar scorebar")
	addEach := func(prefixes, endings string) {
		for prefix := range strings.FieldsSeq(prefixes) {
			for ending := range strings.FieldsSeq(endings) {
				names = append(names, fmt.Sprint(prefix, ending))
			}
		}
	}
	addEach("num_ anum_", "0 1 2 3 4 5 6 7 8 9 minus colon slash")
	addEach("inv_ inv2_ inva1_ inva2_ inva3_ inva4_ inva5_", "shotgun sshotgun nailgun snailgun rlaunch srlaunch lightng")
	addEach("sb_", "shells nails rocket cells invis invuln suit quad key1 key2")
	addEach("sb_armor sb_sigil face face_p", "1 2 3 4 5")
	addEach("face_", "invis invul2 inv2 quad")
	return names
}
