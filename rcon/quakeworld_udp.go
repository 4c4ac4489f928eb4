package rcon

import (
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

var errMvdsvRefused = fmt.Errorf(
	"%w; a distant one also does unless sv_crypt_rcon is 1 and its clock is right", ErrRefused)

// mvdsvLogin finds out whether a server wants signed requests or the plain
// password. It takes one form, and refuses the other like a wrong password.
type mvdsvLogin struct {
	plain       bool
	signedWorks bool
	refusedOnce bool
}

func newMvdsvUDP(addr string) transport { return newUDP(addr, new(mvdsvLogin).exchange) }

// exchange tries the other form only after a second refusal, since a busy server logs a plain password.
func (m *mvdsvLogin) exchange(u *udp, req request) error {
	err := m.send(u, req)
	refused := errors.Is(err, errMvdsvRefused)
	if !refused || !m.refusedOnce {
		m.refusedOnce = refused
		return err
	}
	m.refusedOnce = false
	if !m.plain && !m.maySendPlain(u) {
		return err
	}
	m.plain = !m.plain
	err = m.send(u, req)
	if err != nil {
		m.plain = false
	}
	return err
}

// maySendPlain keeps the password from a server that has taken a signed request, and off the Internet.
func (m *mvdsvLogin) maySendPlain(u *udp) bool {
	peer := u.conn.RemoteAddr().(*net.UDPAddr).IP
	return !m.signedWorks && (peer.IsLoopback() || peer.IsPrivate())
}

func (m *mvdsvLogin) send(u *udp, req request) error {
	proof := req.password
	if !m.plain {
		proof = signForMvdsv(req, time.Now())
	} else if strings.Contains(proof, " ") || strings.HasPrefix(proof, "//") { // the engine would cut it there
		proof = inQuotes(proof)
	}
	err := u.command(outOfBand+"rcon "+proof+" "+req.command, quakeworldPrint, req)
	if err == nil && !m.plain {
		m.signedWorks = true
	}
	return err
}

// signForMvdsv returns a hash of the password, the time and the command, followed by that time.
func signForMvdsv(req request, now time.Time) string {
	stamp := fmt.Sprintf("%X", binary.LittleEndian.AppendUint64(nil, uint64(now.Unix())))
	hash := sha1.Sum([]byte("rcon " + req.password + stamp + " " + req.command + " "))
	return fmt.Sprintf("%X%s", hash, stamp)
}
