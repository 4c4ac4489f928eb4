package rcon

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Source bans a client for a request that is too long.
const maxPasswordLen = 255

// passwordRules say which characters a dialect cannot carry. None carries control characters.
type passwordRules struct {
	forbidden string
	// forbiddenInWords names those characters for an error message.
	forbiddenInWords string
	asciiOnly        bool
	// hasComments says that the engine may take // or /* in a password for the start of a comment.
	hasComments bool
}

// CheckPassword says why the engine could never accept a password. The error does not quote it.
func (e Engine) CheckPassword(password string) error {
	if e.Dialect == "" {
		return errNoRcon
	}
	rules := e.dialect().password
	switch {
	case password == "":
		return errors.New("the password is empty")
	case len(password) > maxPasswordLen:
		return fmt.Errorf("the password is longer than %d bytes", maxPasswordLen)
	case strings.ContainsFunc(password, func(r rune) bool { return r < ' ' }):
		return errors.New("the password has a line end or another control character")
	case rules.asciiOnly && !isPlainASCII(password):
		return errors.New("the password has a character outside ASCII, which this game's rcon cannot carry")
	case strings.ContainsAny(password, rules.forbidden):
		return fmt.Errorf("the password has %s, which this game's rcon cannot carry", rules.forbiddenInWords)
	}
	return nil
}

// send passes a request to the transport, with its password in the form that this server takes.
//
// Most engines cut a password at a comment unless it is in quotes. But some take the quotes for a part of it, and a
// server's own configuration may have cut it in the same way. So after a refusal the other form is tried.
func (c *Client) send(ctx context.Context, req request) error {
	looksLikeComment := strings.Contains(req.password, "//") || strings.Contains(req.password, "/*")
	if !c.engine.dialect().password.hasComments || !looksLikeComment {
		return c.transport.ask(ctx, req)
	}
	preferred := req
	other := req
	if c.omitQuotes {
		other.password = inQuotes(req.password)
	} else {
		preferred.password = inQuotes(req.password)
	}

	refusal := c.transport.ask(ctx, preferred)
	if !errors.Is(refusal, ErrRefused) || errors.Is(refusal, ErrNoPassword) {
		return refusal
	}
	if err := sleep(ctx, c.engine.MinGap); err != nil {
		return err
	}
	err := c.transport.ask(ctx, other)
	if errors.Is(err, ErrRefused) || errors.Is(err, ErrSilent) || errors.Is(err, ErrWrongGame) {
		return refusal
	}
	c.omitQuotes = !c.omitQuotes
	return err
}

func inQuotes(text string) string { return `"` + text + `"` }
