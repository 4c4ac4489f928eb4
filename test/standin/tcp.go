package standin

import (
	"encoding/binary"
	"io"
	"net"
	"strings"
)

type frame struct{ Size, ID, Type int32 }

const (
	typeResponse     = 0
	typeAuthResponse = 2
	typeExecute      = 2
	typeAuth         = 3
)

// ServeTCP answers until the listener is closed, and then ends its sessions.
func (s *Server) ServeTCP(listener net.Listener) {
	if s.engine.Dialect == "webrcon" {
		s.serveWebRcon(listener)
		return
	}
	defer s.Restart()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		s.mu.Lock()
		if s.record.Banned {
			conn.Close()
		}
		s.sessions[conn] = true
		s.mu.Unlock()
		go s.session(conn)
	}
}

func (s *Server) session(conn net.Conn) {
	defer func() {
		conn.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, conn)
	}()
	var loggedIn bool
	for {
		var f frame
		if err := binary.Read(conn, binary.LittleEndian, &f); err != nil {
			return
		}
		body := make([]byte, min(max(f.Size-8, 0), 1024))
		if _, err := io.ReadFull(conn, body); err != nil {
			return
		}
		out := s.respond(f, string(body), &loggedIn)
		if _, err := conn.Write(out); err != nil || out == nil {
			return
		}
	}
}

// respond returns nil for what is not rcon, which counts as a bad login.
func (s *Server) respond(f frame, body string, loggedIn *bool) (out []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, ended := strings.CutSuffix(body, "\x00\x00")
	switch {
	case ended && f.Type == typeAuth:
		out = appendFrame(out, f.ID, typeResponse, "")
		*loggedIn = s.logIn(body == s.password)
		if !*loggedIn {
			f.ID = -1
		}
		return appendFrame(out, f.ID, typeAuthResponse, "")
	case ended && f.Type == typeExecute && *loggedIn:
		logged := "L 01/02/2021 - 03:04:05: rcon from \"127.0.0.1:41810\": command \"" + body + "\"\n"
		if s.engine.Dialect == "cs2" {
			logged = ""
		}
		for _, part := range s.split("", s.run(body)+logged, "") {
			out = appendFrame(out, f.ID, typeResponse, part)
		}
		return out
	}
	s.logIn(false)
	return nil
}

func appendFrame(out []byte, id, kind int32, body string) []byte {
	out, _ = binary.Append(out, binary.LittleEndian, frame{int32(len(body) + 10), id, kind}) // its size is fixed
	return append(append(out, body...), 0, 0)
}
