package rcon

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	goldsrcPrint  = outOfBand + "l"
	goldsrcReject = outOfBand + "9"
)

// The server does not count this as a bad login.
var errStaleChallenge = fmt.Errorf("%w: the server rejected the rcon challenge as old or missing", ErrMissed)

// goldsrcLogin is GoldSrc's rcon, and that of Xash3D, which has no challenge. A password
// goes only to a server that has just shown which of the two it is, and that it is running.
type goldsrcLogin struct {
	challenge string
	xash      bool
}

func newGoldSrcUDP(addr string) transport { return newUDP(addr, new(goldsrcLogin).exchange) }

func (g *goldsrcLogin) exchange(u *udp, req request) error {
	err := g.try(u, req)
	if errors.Is(err, errStaleChallenge) {
		err = g.try(u, req)
	}
	return err
}

// try sends the request once. After a failure, the next one starts with a new handshake.
func (g *goldsrcLogin) try(u *udp, req request) error {
	if g.challenge == "" && !g.xash {
		if err := g.handshake(u, req); err != nil {
			return err
		}
	}
	err := g.send(u, req)
	if err == nil {
		return nil
	}
	*g = goldsrcLogin{}
	if errors.Is(err, ErrSilent) || errors.Is(err, ErrWrongGame) {
		return unansweredLogin{err}
	}
	return err
}

func (g *goldsrcLogin) send(u *udp, req request) error {
	arguments := inQuotes(req.password) + " " + req.command
	if !g.xash {
		return u.command(outOfBand+"rcon "+g.challenge+" "+arguments, goldsrcPrint, req)
	}
	if err := checkXashPassword(req.password); err != nil {
		return err
	}
	err := u.command(outOfBand+"rcon "+arguments, quakePrint, req)
	if timedOut(err) {
		return fmt.Errorf("%w, which is also how Xash3D answers a wrong password", err)
	}
	return err
}

// checkXashPassword refuses what only Xash3D cannot carry. It turns a % into a dot, and reads \" as a quote.
func checkXashPassword(password string) error {
	switch {
	case strings.Contains(password, "%"):
		return errors.New("the password has a %, which Xash3D's rcon cannot carry")
	case strings.HasSuffix(password, `\`):
		return errors.New("the password ends in a backslash, which Xash3D's rcon cannot carry")
	}
	return nil
}

// handshake gets a challenge, or finds out that the server is Xash3D.
func (g *goldsrcLogin) handshake(u *udp, req request) error {
	if err := u.send(outOfBand + "challenge rcon\n"); err != nil {
		return err
	}
	// Xash3D ignores that, and is known by its answer to a ping.
	socket := u.socket // a copy, since the timer runs in another goroutine
	ping := time.AfterFunc(replyTimeout/4, func() { _ = socket.send(outOfBand + "ping") })
	defer ping.Stop()

	return u.receive(func(datagram []byte) (progress, error) {
		text := string(bytes.TrimRight(datagram, "\x00\n"))
		if challenge, ok := strings.CutPrefix(text, outOfBand+"challenge rcon "); ok && isNumber(challenge) {
			g.challenge = challenge
			return finished, nil
		}
		if text == outOfBand+"ack" {
			g.xash = true
			return finished, nil
		}
		err := req.checkAnswer(strings.TrimPrefix(text, goldsrcPrint))
		if errors.Is(err, errStaleChallenge) { // the server may say that twice to the request before
			return unfinished, nil
		}
		if err != nil {
			return finished, err
		}
		if strings.HasPrefix(text, outOfBand+"j") { // GoldSrc's answer to the ping
			return unfinished, nil
		}
		return unrecognized, nil
	})
}
