package rcon

import (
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
}

// CheckPassword says why the engine could never accept a password. The error does not quote it.
func (g Game) CheckPassword(password string) error {
	if !g.HasRcon() {
		return errNoRcon
	}
	rules := g.dialect.password
	switch {
	case password == "":
		return errors.New("the password is empty")
	case len(password) > maxPasswordLen:
		return fmt.Errorf("the password is longer than %d bytes", maxPasswordLen)
	case strings.ContainsFunc(password, func(r rune) bool { return r < ' ' }):
		return errors.New("the password has a line end or another control character")
	case rules.asciiOnly && !isPlainASCII(password):
		return fmt.Errorf("the password has a character outside ASCII, which %s's rcon cannot carry", g.Name)
	case strings.ContainsAny(password, rules.forbidden):
		return fmt.Errorf("the password has %s, which %s's rcon cannot carry", rules.forbiddenInWords, g.Name)
	}
	return nil
}
