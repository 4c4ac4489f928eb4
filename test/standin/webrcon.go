package standin

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// rustPlayers leaves out the bots, as the game does.
func rustPlayers(players []Player) string {
	type entry struct {
		SteamID, OwnerSteamID, DisplayName string
		Ping                               int64
		Address                            string
		Health                             float64
	}
	entries := []entry{}
	for _, p := range players {
		if !p.Bot {
			steamID := fmt.Sprint(76561198000000000 + p.Slot)
			entries = append(entries, entry{steamID, "0", p.Name, p.ms(), p.Addr.String(), 100})
		}
	}
	text, _ := json.MarshalIndent(entries, "", "  ") // these types always can be
	return string(text)
}

// serveWebRcon sends a line of the server's log before each output.
func (s *Server) serveWebRcon(listener net.Listener) {
	type message struct {
		Message    string
		Identifier int
		Type       string
	}
	_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // until it is closed
		s.mu.Lock()
		accepted := s.logIn(r.RequestURI == "/"+s.password)
		s.mu.Unlock()
		if !accepted {
			w.WriteHeader(http.StatusNotImplemented)
			return
		}
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()

		for err == nil {
			var command message
			if wsjson.Read(r.Context(), conn, &command) != nil {
				return
			}
			s.mu.Lock()
			output := s.run(command.Message)
			s.mu.Unlock()
			_ = wsjson.Write(r.Context(), conn, message{"Saving complete", 0, "Generic"}) // the next write fails too
			err = wsjson.Write(r.Context(), conn, message{output, command.Identifier, "Generic"})
		}
	}))
}
