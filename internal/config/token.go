package config

import (
	"errors"
	"fmt"
	"strings"
)

// The listener for plugins does not limit tries, so a token must be too long to guess.
const shortestToken = 16

// Token reads the token for pushed rosters again with each call, so that a new one needs no reload.
func (s Server) Token() (string, error) {
	if s.TokenFile == "" {
		return "", errors.New("there is no token_file")
	}
	data, err := readText(s.TokenFile, 4<<10)
	if err != nil {
		return "", fmt.Errorf("reading the token: %w", err)
	}
	token := strings.TrimSpace(string(data))
	if len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s must hold one word of at least %d ASCII characters, as from `openssl rand -hex 16`",
			s.TokenFile, shortestToken)
	}
	return token, nil
}

// CheckTokenFile says why the server's token file cannot be used now, if it has one.
func (s Server) CheckTokenFile() error {
	if s.TokenFile == "" {
		return nil
	}
	_, err := s.Token()
	return err
}
