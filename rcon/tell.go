package rcon

import (
	"context"
	"errors"
	"fmt"
	"regexp"
)

// plainText has no character that could end a quoted argument or start another command.
var plainText = regexp.MustCompile(`^[\w .,:'()+-]+$`)

// Tell shows one player a line of plain text.
func (c *Client) Tell(ctx context.Context, password string, row Row, text string) error {
	if !c.game.CanTell() {
		return fmt.Errorf("%s cannot tell one player: %w", c.game.Name, errors.ErrUnsupported)
	}
	if !plainText.MatchString(text) {
		return fmt.Errorf("%q could be taken for a command", text)
	}
	return c.ask(ctx, &c.commandBackoff, request{
		password: password,
		command:  fmt.Sprintf(c.game.descriptor.Announce, row.Slot, text),
		read:     func(reply) error { return nil },
	})
}
