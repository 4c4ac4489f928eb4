package api

import (
	"context"
	"net/http"
	"time"
)

// MatchesRoute takes GET, and the others POST.
const (
	MatchesRoute    = "/v1/matches"
	StartMatchRoute = "/v1/matches/start"
	EndMatchRoute   = "/v1/matches/end"
)

// StartMatchRequest starts a match on one server.
type StartMatchRequest struct {
	// Server may be empty if the agent has only one.
	Server string `json:"server,omitempty"`
	// Name defaults to the match's ID.
	Name string `json:"name,omitempty"`
	// Tolerance is how far apart the players may be. It defaults to 5 ms.
	Tolerance Millis `json:"tolerance_ms,omitempty"`
	// Force starts the match even if the players are not measured and level.
	Force bool `json:"force,omitempty"`
}

// StartedMatch is the answer to a StartMatchRequest.
type StartedMatch struct {
	MatchRecord
	// Warnings are what a referee should know before play begins.
	Warnings []string `json:"warnings"`
}

// EndMatchRequest ends a server's match.
type EndMatchRequest struct {
	// Server may be empty if only one match is running.
	Server string `json:"server,omitempty"`
}

// MatchList has the running matches and the latest finished ones, in the order of their starts.
type MatchList struct {
	Matches []MatchRecord `json:"matches"`
	// Log is the path of the match log, or empty if the agent can write none.
	Log string `json:"log,omitempty"`
}

// MatchRecord is the time between a start and an end on one server.
type MatchRecord struct {
	ID     string    `json:"id"`
	Name   string    `json:"name"`
	Server string    `json:"server"`
	Start  time.Time `json:"start"`
	// End is zero while the match is running.
	End time.Time `json:"end,omitzero"`
	// Cut says that nobody ended the match: the agent lost it, as in a reboot. End is its last sample in the match log.
	Cut bool `json:"cut,omitempty"`
	// Partial says that a report selected only a part of the match. Start, End and Verdict are that part's.
	Partial bool `json:"partial,omitempty"`
	// Target is what the start locked.
	Target  Millis  `json:"target_ms"`
	Verdict Verdict `json:"verdict"`
}

// Verdict says how level a match was, by the agent's own measurements.
type Verdict struct {
	// Level says that there was no incident, and that enough of the match was judged.
	Level bool `json:"level"`
	// Share is LevelTime divided by PlayingTime, or 0 without any.
	Share     float64 `json:"level_share"`
	Tolerance Millis  `json:"tolerance_ms"`
	// Teams says that teams' means were compared, rather than players.
	Teams bool `json:"teams"`

	PlayingTime Millis `json:"playing_ms"`
	// LevelTime is the part of PlayingTime in which everyone was within Tolerance of everyone else.
	LevelTime Millis `json:"level_ms"`
	// UnsureTime is the part of LevelTime in which some round trip was known less exactly than Tolerance.
	UnsureTime Millis `json:"unsure_ms"`
	// These are no part of PlayingTime: the delays were switched off, the players were
	// loading a map, or there were not two players or teams to compare, or one was still being measured.
	OffTime     Millis `json:"off_ms"`
	LoadingTime Millis `json:"loading_ms"`
	WaitingTime Millis `json:"waiting_ms"`

	// Incidents are in the order of their starts. Unlisted counts those past the first hundred.
	Incidents []Incident `json:"incidents"`
	Unlisted  int        `json:"unlisted_incidents"`
	// Notes are sentences on what both sides should know, though it is no incident.
	Notes []string `json:"notes,omitempty"`
}

// Incident is a time in which a player or a team was not level with the others, or not known to be.
type Incident struct {
	// Slot and Player say who it was. Slot is nil if it concerns a whole team, or the whole server.
	Slot   *int   `json:"slot"`
	Player string `json:"player"`
	// Team is set where teams are compared.
	Team string `json:"team"`

	Start time.Time `json:"start"`
	End   time.Time `json:"end"`

	// The rest is as of its worst moment. RTT is the player's round trip with all delays, or the team's mean.
	// Gap is how far that was from the farthest other one. Both are 0 if nothing was measured.
	RTT    Millis `json:"rtt_ms"`
	Gap    Millis `json:"gap_ms"`
	Target Millis `json:"target_ms"`
	// Reason is a fixed word for the cause, and Why the same for a person.
	Reason string `json:"reason"`
	Why    string `json:"why"`
}

// StartMatch checks that the players are measured and level, locks the target, and tells the players.
func (c Client) StartMatch(ctx context.Context, request StartMatchRequest) (StartedMatch, error) {
	return call[StartedMatch](ctx, c, http.MethodPost, StartMatchRoute, request)
}

// EndMatch unlocks the target, and returns the match with its verdict.
func (c Client) EndMatch(ctx context.Context, request EndMatchRequest) (MatchRecord, error) {
	return call[MatchRecord](ctx, c, http.MethodPost, EndMatchRoute, request)
}

// Matches lists the matches. A running one has its verdict so far.
func (c Client) Matches(ctx context.Context) (MatchList, error) {
	return call[MatchList](ctx, c, http.MethodGet, MatchesRoute, nil)
}
