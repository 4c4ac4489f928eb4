// Package api is the agent's control socket as other programs see it: its JSON types, and a client.
//
//	agent := api.Client{Socket: api.DefaultSocket}
//	status, err := agent.Status(ctx)
package api

import (
	"math"
	"time"
)

// DefaultSocket is where the agent listens.
const DefaultSocket = "/run/evenping/control.sock"

// The socket speaks JSON over HTTP. StatusRoute takes GET, and the others POST.
const (
	StatusRoute   = "/v1/status"
	SetLagRoute   = "/v1/lag/set"
	ClearLagRoute = "/v1/lag/clear"
	MatchRoute    = "/v1/match"
	ReloadRoute   = "/v1/reload"
)

// Failure is the body of an answer whose status is not 200.
type Failure struct {
	Error string `json:"error"`
}

// BadRequest is the error of a request that the agent refuses as it is written.
type BadRequest string

func (e BadRequest) Error() string { return string(e) }

// Millis is a time in milliseconds, as the JSON has it.
type Millis float64

// ToMillis rounds to the microsecond.
func ToMillis(d time.Duration) Millis {
	return Millis(d.Round(time.Microsecond).Microseconds()) / 1000
}

// Duration converts back. What is beyond a time.Duration's range becomes its nearer end, and NaN becomes 0.
func (m Millis) Duration() time.Duration {
	nanoseconds := math.Round(float64(m) * float64(time.Millisecond))
	switch {
	case math.IsNaN(nanoseconds):
		return 0
	case nanoseconds >= math.MaxInt64:
		return math.MaxInt64
	case nanoseconds <= math.MinInt64:
		return math.MinInt64
	}
	return time.Duration(nanoseconds)
}
