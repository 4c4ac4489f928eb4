package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"time"
)

// EventsRoute takes GET. Its answer has one Event on each line, and goes on until the agent stops.
const EventsRoute = "/v1/events"

// EventKind says what has happened. Later releases may add kinds.
type EventKind string

// The kinds.
const (
	EventJoin  EventKind = "join"
	EventLeave EventKind = "leave"
	// EventTarget is a target that has moved by 1 ms or more, or was locked, unlocked, paused or resumed.
	EventTarget        EventKind = "target"
	EventIncidentStart EventKind = "incident_start"
	EventIncidentEnd   EventKind = "incident_end"
	EventMatchStart    EventKind = "match_start"
	EventMatchEnd      EventKind = "match_end"
	// EventMissed stands in place of events that were not read in time.
	EventMissed EventKind = "missed"
)

// Event is something that has happened. Its Kind says which of the other fields are set.
type Event struct {
	Time   time.Time `json:"time"`
	Kind   EventKind `json:"kind"`
	Server string    `json:"server,omitempty"`
	// Text says the same in a sentence for a person, without the server's name. It can contain a player's name.
	Text string `json:"text"`

	// Player has joined or left, or is the one whom an incident is about.
	Player *EventPlayer `json:"player,omitempty"`
	// Target is the server's after an EventTarget, or at the start of a match.
	Target *EventTargetState `json:"target,omitempty"`
	// Match is the name of the match that a mark or an incident belongs to.
	Match string `json:"match,omitempty"`
	// Gap is how far an incident is from level, and Reason a fixed word for its cause.
	Gap    Millis `json:"gap_ms,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Incident is as far as it has got, and Verdict is that of an EventMatchEnd.
	Incident *Incident `json:"incident,omitempty"`
	Verdict  *Verdict  `json:"verdict,omitempty"`
	// Missed counts the events that an EventMissed stands for.
	Missed int `json:"missed,omitempty"`
}

// EventPlayer names a player as Status does.
type EventPlayer struct {
	Slot int            `json:"slot"`
	Name string         `json:"name"`
	Addr netip.AddrPort `json:"addr,omitzero"`
}

// EventTargetState is a server's target and controls, as Status has them.
type EventTargetState struct {
	Target Millis `json:"target_ms"`
	Locked bool   `json:"locked"`
	Paused bool   `json:"paused"`
}

// EventStream is the events since a call of Client.Events.
type EventStream struct {
	ctx     context.Context
	body    io.Closer
	decoder *json.Decoder
}

// Events follows the agent's events until ctx ends or the stream is closed.
// What a later call of Status does not show yet will come as an event.
func (c Client) Events(ctx context.Context) (*EventStream, error) {
	body, err := c.send(ctx, http.MethodGet, EventsRoute, nil)
	if err != nil {
		return nil, err
	}
	return &EventStream{ctx: ctx, body: body, decoder: json.NewDecoder(body)}, nil
}

// Next waits for an event. Once the agent has stopped or restarted, the error matches ErrNotRunning.
func (s *EventStream) Next() (Event, error) {
	var event Event
	err := s.decoder.Decode(&event)
	switch {
	case err == nil:
		return event, nil
	case s.ctx.Err() != nil:
		return Event{}, s.ctx.Err()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Event{}, fmt.Errorf("the events have ended: %w", ErrNotRunning)
	}
	return Event{}, fmt.Errorf("reading the events: %w", err)
}

// Close ends the stream.
func (s *EventStream) Close() error { return s.body.Close() }
