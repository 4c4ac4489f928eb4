package rcon

import "time"

// Engine says how to talk to one game's remote console. Each game's descriptor has one.
// The zero value is that of a game without rcon.
type Engine struct {
	// Dialect names one of dialect.go: a transport, and a layout of the reply to status.
	Dialect string
	// Port is the default one, where that is not the game's port.
	Port uint16
	// Requests must be MinGap apart, and MeanGap on average. That leaves
	// a quarter of the engine's rate limit to the admin's own tools.
	MinGap, MeanGap time.Duration
	// Bans says that the engine shuts an address out after a few bad logins.
	Bans bool

	// Teams names a query of teams.go, or is empty.
	Teams string
	// Tell has the command that shows one player a text, as a format that takes a slot and the text. Only
	// the quake3 dialect can have several, and finds out which a server has. It is empty if the engine has none.
	Tell []string
	// Hazards are the settings that the server is asked for.
	Hazards []Hazard
}

// OverTCP is false for a dialect over UDP.
func (e Engine) OverTCP() bool { return e.Dialect != "" && e.dialect().overTCP }

// ShortestInterval leaves room for one other request between two polls.
func (e Engine) ShortestInterval() time.Duration { return 2 * e.MinGap }

// dialect is nil for a game without rcon.
func (e Engine) dialect() *dialect { return dialects[e.Dialect] }

// teamQuery is nil for a game that tells no teams.
func (e Engine) teamQuery() *teamQuery { return teamQueries[e.Teams] }
