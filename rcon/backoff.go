package rcon

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Each pause is twice as long as the one before it.
const (
	firstRefusalPause   = time.Minute
	longestRefusalPause = 15 * time.Minute
	// A login that got no answer may have been a bad one, and five of those in 30 s earn a ban.
	firstSilencePause   = 5 * time.Second
	longestSilencePause = 5 * time.Minute
)

// For the engines that also refuse the right password when they are busy.
const (
	// mvdsv counts requests by the second.
	busyFor = 1100 * time.Millisecond
	// A password that worked this recently is not taken to be wrong.
	trustFor = 10 * time.Second
)

var errBusy = fmt.Errorf("%w: the server refused a request, as it also does when it is busy", ErrMissed)

// backoff keeps a bad password from being tried at every poll.
type backoff struct {
	password string
	// accepted is when the password last worked.
	accepted time.Time
	// err is returned in place of an answer until the pause is over.
	err   error
	pause time.Duration
	until time.Time
}

// ask sends a request, unless its password is not to be tried at present.
func (c *Client) ask(ctx context.Context, b *backoff, req request) error {
	if err := c.engine.CheckPassword(req.password); err != nil {
		return err
	}
	if c.engine.Bans {
		b = &c.pollBackoff // the server keeps one count of bad logins
	}
	if req.password != b.password {
		*b = backoff{password: req.password}
	}
	riskOfBan := c.engine.Bans && errors.Is(b.err, ErrRefused)
	if riskOfBan || time.Now().Before(b.until) {
		return b.err
	}

	req.checkAnswer = c.engine.dialect().checkAnswer
	err := c.send(ctx, req)
	if c.engine.dialect().refusesWhenBusy && errors.Is(err, ErrRefused) && !errors.Is(err, ErrBanned) {
		err = c.confirmRefusal(ctx, b, req)
	}
	b.record(err)
	return err
}

// confirmRefusal asks again once the server should no longer be busy.
func (c *Client) confirmRefusal(ctx context.Context, b *backoff, req request) error {
	if time.Since(b.accepted) < trustFor {
		return errBusy
	}
	if err := sleep(ctx, busyFor); err != nil {
		return errBusy
	}
	err := c.send(ctx, req)
	if err != nil && ctx.Err() != nil {
		return errBusy
	}
	return err
}

// record starts or ends a pause, according to how a request went.
func (b *backoff) record(err error) {
	unanswered := errors.As(err, new(unansweredLogin))
	switch {
	case err == nil:
		*b = backoff{password: b.password, accepted: time.Now()}
	case errors.Is(err, ErrRefused):
		b.startPause(err, firstRefusalPause, longestRefusalPause)
	case unanswered && b.accepted.IsZero():
		b.startPause(err, firstSilencePause, longestSilencePause)
	case unanswered:
		b.accepted = time.Time{} // one lost packet is no reason to wait
	}
}

func (b *backoff) startPause(err error, first, longest time.Duration) {
	b.err = err
	b.pause = min(max(2*b.pause, first), longest)
	b.until = time.Now().Add(b.pause)
}
