package game

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// All returns every game, in the order of the manual.
func All() []Game { return slices.Clone(games) }

// Names returns the name of each family of games.
func Names() []string {
	var names []string
	for _, g := range games {
		if g.VariantOf == "" {
			names = append(names, g.Name)
		}
	}
	return names
}

// Lookup finds a game by its name or an alias, in any case.
func Lookup(name string) (Game, error) {
	typed := strings.ToLower(strings.TrimSpace(name))
	for _, g := range games {
		if slices.Contains(g.names(), typed) {
			return g, nil
		}
	}
	if nearest := nearestName(typed); nearest != "" {
		return Game{}, fmt.Errorf("unknown game %q; did you mean %s?", name, nearest)
	}
	return Game{}, fmt.Errorf("unknown game %q; the games are: %s", name, strings.Join(Names(), ", "))
}

func (g Game) names() []string { return append([]string{g.Name}, g.Aliases...) }

// nearestName returns the name that was probably meant, or "".
func nearestName(typed string) string {
	var nearest string
	limit := len(typed)/3 + 2
	for _, g := range games {
		for _, name := range g.names() {
			if distance := levenshtein.ComputeDistance(typed, name); distance < limit {
				nearest = name
				limit = distance
			}
		}
	}
	return nearest
}
