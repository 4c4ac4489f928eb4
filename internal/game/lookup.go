package game

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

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
	if nearest := probablyMeant(typed); nearest != "" {
		return Game{}, fmt.Errorf("unknown game %q; did you mean %s?", name, nearest)
	}
	return Game{}, fmt.Errorf(`unknown game %q: try "udp" or "tcp" with the game's port, which work for most games; `+
		"the games are: %s", name, strings.Join(Names(), ", "))
}

func (g Game) names() []string { return append([]string{g.Name}, g.Aliases...) }

// probablyMeant returns the name of which typed is a misspelling, or "".
// No hint is better than one that leads to another game.
func probablyMeant(typed string) string {
	typed = lettersAndDigits(typed)
	var nearest string
	var nearestDistance int
	for _, g := range games {
		for _, name := range g.names() {
			distance, isNear := misspelling(typed, lettersAndDigits(name))
			if isNear && (nearest == "" || distance < nearestDistance) {
				nearest = name
				nearestDistance = distance
			}
		}
	}
	return nearest
}

// misspelling counts the edits between two names, and reports whether they are few enough for a typing error.
func misspelling(typed, name string) (distance int, isNear bool) {
	// In a short name, one letter makes another game. So does another number in any name.
	const shortest = 5
	if len(typed) < shortest || digits(typed) != digits(name) {
		return 0, typed == name
	}
	distance = levenshtein.ComputeDistance(typed, name)
	swapsTwoLetters := distance == 2 && slices.Equal(sorted(typed), sorted(name))
	return distance, swapsTwoLetters || distance <= (len(typed)-1)/3
}

func lettersAndDigits(text string) string {
	return keep(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

func digits(text string) string { return keep(text, unicode.IsDigit) }

func keep(text string, wanted func(rune) bool) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !wanted(r) }), "")
}

func sorted(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
