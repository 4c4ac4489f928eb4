package game

import (
	"path"
	"slices"
	"strings"
)

// Console says where a server with a Quake-like console has its rcon password.
type Console struct {
	// Password is the variable's name, in lower case.
	Password string
	// Homes are the folders in its user's home that the engine reads, unless the command line names another.
	Homes []string
	// Folders are the base game's, within such a home or the installation.
	Folders []string
	// Subfolder is where a game's folder has its config files, if not at its top.
	Subfolder string
	// Configs are the files that the engine runs without being told to.
	Configs []string
}

// OfProgram returns the game whose server has this file name.
func OfProgram(name string) (g Game, ok bool) {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, strings.ToLower(name)) // a test checks the patterns
		return matched
	}
	i := slices.IndexFunc(games, func(g Game) bool { return slices.ContainsFunc(g.Programs, matches) })
	if i < 0 {
		return Game{}, false
	}
	return games[i], true
}
