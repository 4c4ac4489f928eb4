package config

import (
	"fmt"
	"maps"
	"slices"

	"evenping/internal/game"
)

// inheritance is the settings that servers start from: those of [defaults], and on top those of [game.NAME].
type inheritance struct {
	defaults *table
	players  Players
	// byFamily has the families with a table, and byGame the other games: relatives differ in what they can use.
	byFamily, byGame map[string]inherited
}

type inherited struct {
	tuning Tuning
	// doubtful are the keys that have a mistake in one of those tables.
	doubtful []string
}

// newInheritance reads the tables of a file's root.
func newInheritance(root *table) inheritance {
	in := inheritance{defaults: root.table("defaults"), byFamily: map[string]inherited{}, byGame: map[string]inherited{}}
	readTuning(in.defaults, Tuning{}) // finds its mistakes, also if there is no server
	in.defaults.finish()
	in.players = readPlayers(root)

	games := root.table("game")
	for _, name := range slices.Sorted(maps.Keys(games.values)) {
		t := games.table(name)
		g, err := game.Lookup(name)
		if _, twice := in.byFamily[g.Family()]; twice {
			err = fmt.Errorf("%s has a table already", g.Family())
		}
		games.fail(name, err)
		if err != nil {
			readTuning(t, Tuning{})
			t.finish()
			continue
		}
		before := in.of(g)
		tuning := fitToGame(t, g, readTuning(t, before.tuning))
		t.finish()
		in.byFamily[g.Family()] = inherited{tuning, slices.Concat(before.doubtful, t.doubtful)}
	}
	return in
}

// of returns what a game's servers inherit. [defaults] is for every game, so one that cannot use a key ignores it.
func (in inheritance) of(g game.Game) inherited {
	if known, ok := in.byFamily[g.Family()]; ok {
		return known
	}
	if known, ok := in.byGame[g.Name]; ok {
		return known
	}
	t := in.defaults.child(maps.Clone(in.defaults.values))
	t.doubt(in.defaults.doubtful...)
	for _, limit := range limitsOf(g, readTuning(t, defaults(g))) {
		delete(t.values, limit.key)
	}
	in.byGame[g.Name] = inherited{fitToGame(t, g, readTuning(t, defaults(g))), t.doubtful}
	return in.byGame[g.Name]
}
