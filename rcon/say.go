package rcon

import (
	"cmp"
	"context"
	"fmt"
)

// Say shows all players a line of plain text.
func (c *Client) Say(ctx context.Context, password, text string) error {
	if c.transport == nil {
		return errNoRcon
	}
	if !plainText.MatchString(text) {
		return fmt.Errorf("%q could be taken for a command", text)
	}
	return c.ask(ctx, &c.commandBackoff, request{
		password:      password,
		command:       fmt.Sprintf(cmp.Or(c.engine.dialect().sayFormat, `say "%s"`), text),
		printsNothing: true,
		read:          func(reply) error { return nil },
	})
}
