package control

import (
	"encoding/json"
	"net/http"
	"time"
)

// streamEvents writes JSON Lines until the client leaves, or the server closes its connections.
func streamEvents(agent Agent) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		subscription, err := agent.Subscribe()
		if err != nil {
			respond(w, nil, err)
			return
		}
		defer subscription.Close()

		// A reader may stall for any time. It holds up only this handler, and is told what it has missed.
		connection := http.NewResponseController(w)
		_ = connection.SetWriteDeadline(time.Time{}) // fails only on a closed connection, as the next write will
		w.Header().Set("Content-Type", "application/jsonl")
		encoder := json.NewEncoder(w)
		for connection.Flush() == nil {
			events, err := subscription.Wait(r.Context())
			if err != nil {
				return
			}
			for _, event := range events {
				_ = encoder.Encode(event) // Flush fails too
			}
		}
	}
}
