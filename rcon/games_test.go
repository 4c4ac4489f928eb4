package rcon_test

import (
	"evenping/internal/game"
	"evenping/rcon"
)

func init() {
	for _, g := range game.All() {
		if g.Roster == game.FromRcon {
			described := rcon.Described{Engine: g.Rcon, Name: g.Name, VariantOf: g.VariantOf, Aliases: g.Aliases}
			rcon.RconGames = append(rcon.RconGames, described)
		}
	}
}
