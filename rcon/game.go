package rcon

import (
	"time"

	"evenping/internal/game"
)

// Game is an engine family and its defaults. Lookup makes one from the game's descriptor.
type Game struct {
	Name    string
	Port    uint16
	MaxPing time.Duration
	// Interval is the default time between polls.
	Interval time.Duration
	// Requests must be MinGap apart, and MeanGap on average. That leaves
	// a quarter of the engine's rate limit to the admin's own tools.
	MinGap, MeanGap time.Duration
	// Bans says that the engine shuts an address out after a few bad logins.
	Bans bool
	// Warnings are the hazards of polling this engine. Each says what to do.
	Warnings []string

	descriptor game.Game
	// dialect and teams are nil for a game that has none.
	dialect *dialect
	teams   *teamQuery
}

// Lookup finds a game by its name or a well-known alias, in any case.
func Lookup(name string) (Game, error) {
	descriptor, err := game.Lookup(name)
	if err != nil {
		return Game{}, err
	}
	return Game{
		Name:       descriptor.Family(),
		Port:       descriptor.Port,
		MaxPing:    descriptor.MaxPing,
		Interval:   game.DefaultInterval,
		MinGap:     descriptor.Rcon.MinGap,
		MeanGap:    descriptor.Rcon.MeanGap,
		Bans:       descriptor.Rcon.Bans,
		Warnings:   descriptor.Warnings,
		descriptor: descriptor,
		dialect:    dialects[descriptor.Rcon.Dialect],
		teams:      teamQueries[descriptor.Rcon.Teams],
	}, nil
}

// HasRcon reports whether the game can be asked who is playing.
func (g Game) HasRcon() bool { return g.dialect != nil }

// HasTeams reports whether Client.Teams works for the game.
func (g Game) HasTeams() bool { return g.teams != nil }

// CanTell reports whether Client.Tell works for the game.
func (g Game) CanTell() bool { return g.descriptor.Announce != "" }

// PingAccuracy says what the game's ping is worth: how far back it averages, the most by which
// it rounds, and the longest round trip that it measures. That depends on the gap between packets
// to the player, which the player can set. A gap of 0 stands for the engine's default.
func (g Game) PingAccuracy(gap time.Duration) (window, step, limit time.Duration) {
	return g.descriptor.Ping.Accuracy(gap)
}
