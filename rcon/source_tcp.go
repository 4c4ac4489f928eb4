package rcon

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The kinds of packet. The same number is a command one way, and the result of a login the other.
const (
	kindText        = 0
	kindCommand     = 2
	kindLoginResult = 2
	kindLogin       = 3
)

// A silent connection is kept this long. A server that loads
// a map answers late, and a new connection would cost another login.
const keepSilentFor = time.Minute

type packet struct {
	id, kind int32
	body     string
}

// A packet is its size, id and kind, its body, and two NULs. The size counts all but itself.
const (
	sizeLen        = 4
	headerLen      = sizeLen + 4 + 4
	packetOverhead = 4 + 4 + 2
)

func (p packet) encode() string {
	b := binary.LittleEndian.AppendUint32(nil, uint32(len(p.body)+packetOverhead))
	b = binary.LittleEndian.AppendUint32(b, uint32(p.id))
	b = binary.LittleEndian.AppendUint32(b, uint32(p.kind))
	return string(b) + p.body + "\x00\x00"
}

// decodePacket returns the first packet of data and its length, which is 0 if it has not all come.
func decodePacket(data []byte) (p packet, n int, err error) {
	if len(data) < headerLen {
		return packet{}, 0, nil
	}
	size := int(int32(binary.LittleEndian.Uint32(data)))
	id := int32(binary.LittleEndian.Uint32(data[4:]))
	kind := int32(binary.LittleEndian.Uint32(data[8:]))
	switch {
	case size < packetOverhead || kind != kindText && kind != kindLoginResult:
		return packet{}, 0, ErrWrongGame
	case size > MaxReply+packetOverhead:
		return packet{}, 0, errTooLong
	case len(data) < sizeLen+size:
		return packet{}, 0, nil
	}
	body := strings.TrimRight(string(data[headerLen:sizeLen+size]), "\x00")
	return packet{id: id, kind: kind, body: body}, sizeLen + size, nil
}

// sourceTCP is Source's rcon. It logs in once, and keeps the connection.
type sourceTCP struct {
	socket
	unread    []byte
	lastID    int32
	password  string // that was sent on this connection
	loggedIn  bool
	lastHeard time.Time
}

func newSourceTCP(addr string) transport {
	return &sourceTCP{socket: socket{network: "tcp", addr: addr}}
}

func (s *sourceTCP) disconnect() {
	s.socket.disconnect()
	*s = sourceTCP{socket: s.socket}
}

func (s *sourceTCP) ask(ctx context.Context, req request) error {
	if s.password != req.password {
		s.disconnect()
	}
	wasLoggedIn := s.loggedIn
	err := s.try(ctx, req)
	closedByServer := s.conn == nil && errors.Is(err, ErrSilent) && !timedOut(err)
	if wasLoggedIn && closedByServer { // a map change can end the session
		return s.try(ctx, req)
	}
	return err
}

// try sends the request once, and closes a connection that is of no more use.
func (s *sourceTCP) try(ctx context.Context, req request) error {
	err := s.withDeadline(ctx, func() error {
		if err := s.logIn(req.password); err != nil {
			return err
		}
		return s.command(req)
	})
	mayStillAnswer := timedOut(err) && time.Since(s.lastHeard) < keepSilentFor
	if err == nil || s.conn == nil || mayStillAnswer {
		return err
	}
	if !s.loggedIn && !errors.Is(err, ErrRefused) {
		if errors.Is(err, ErrSilent) {
			err = fmt.Errorf("%w; a server that has banned this address does the same (see listip)", err)
		}
		err = unansweredLogin{err}
	}
	s.disconnect()
	return err
}

// logIn sends the password once, however many calls it takes for the result to come.
func (s *sourceTCP) logIn(password string) error {
	if s.password == "" {
		s.password = password
		s.lastHeard = time.Now()
		if _, err := s.sendPacket(kindLogin, password); err != nil {
			return err
		}
	}
	for !s.loggedIn {
		p, err := s.readPacket()
		if err != nil {
			return err
		}
		s.loggedIn = p.kind == kindLoginResult
	}
	return nil
}

// command runs a command and reads its reply, which is often one packet.
func (s *sourceTCP) command(req request) error {
	id, err := s.sendPacket(kindCommand, req.command)
	if err != nil {
		return err
	}
	first, err := s.readPacket()
	for err == nil && first.id != id { // a late answer to an earlier command
		first, err = s.readPacket()
	}
	if err != nil {
		return err
	}
	if done, err := req.tryRead(reply{text: first.body}); done {
		return err
	}
	text, err := s.readRest(first)
	if err != nil {
		return err
	}
	return req.read(reply{text: text})
}

// readRest joins a reply's other packets to its first. Nothing marks the
// last one, so the answer to a second command shows that it has come.
func (s *sourceTCP) readRest(first packet) (string, error) {
	markerID, err := s.sendPacket(kindCommand, "echo evenping")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	text.WriteString(first.body)
	for {
		p, err := s.readPacket()
		switch {
		case err != nil:
			return "", err
		case p.id == markerID:
			return text.String(), nil
		case p.id != first.id:
			continue
		case text.Len()+len(p.body) > MaxReply:
			return "", errTooLong
		}
		text.WriteString(p.body)
	}
}

func (s *sourceTCP) sendPacket(kind int32, body string) (id int32, err error) {
	s.lastID = s.lastID%(1<<30) + 1 // always positive: -1 is a refusal
	return s.lastID, s.send(packet{id: s.lastID, kind: kind, body: body}.encode())
}

// readPacket keeps what it has read of a packet when time runs out.
func (s *sourceTCP) readPacket() (packet, error) {
	buf := buffers.Get().(*buffer)
	defer buffers.Put(buf)
	for {
		p, n, err := decodePacket(s.unread)
		switch {
		case err != nil:
			return packet{}, err
		case p.kind == kindLoginResult && p.id == -1:
			return packet{}, ErrRefused
		case n > 0:
			s.lastHeard = time.Now()
			s.unread = s.unread[n:]
			if len(s.unread) == 0 {
				s.unread = nil // frees the memory between polls
			}
			return p, nil
		}
		n, err = s.conn.Read(buf[:])
		if err != nil {
			return packet{}, s.wrapError(err)
		}
		s.unread = append(s.unread, buf[:n]...)
	}
}
