// Package halflife makes the least game data on which Xash3D runs the open Half-Life game code.
// Models and sounds are missing, which the engine only complains of.
package halflife

import (
	"io/fs"
	"testing/fstest"
)

// Map is the name of the only map.
const Map = "room"

// Data is the content of the game's folder, valve.
func Data() fs.FS {
	return fstest.MapFS{
		"gameinfo.txt":         {Data: []byte("title \"Room\"\ngamemode \"multiplayer_only\"\n")},
		"delta.lst":            {Data: deltaList()},
		"maps/" + Map + ".bsp": {Data: bsp()},
		// Without this, a client ignores the commands among its arguments.
		"valve.rc": {Data: []byte("stuffcmds\n")},
		// The engine takes this font as the sign that a game is installed.
		"gfx/conchars": {},
		// The client quits unless the list of its icons has this one.
		"sprites/hud.txt": {Data: []byte("1\nnumber_0 640 none 0 0 1 1\n")},
	}
}
