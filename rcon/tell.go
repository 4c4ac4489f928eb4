package rcon

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// plainText has no character that could end a quoted argument or start another command.
var plainText = regexp.MustCompile(`^[\w .,:'()+-]+$`)

// Tell shows one player a line of plain text. It returns errors.ErrUnsupported where no command does that.
func (c *Client) Tell(ctx context.Context, password string, row Row, text string) error {
	if len(c.engine.Tell) == 0 {
		return fmt.Errorf("this game cannot tell one player: %w", errors.ErrUnsupported)
	}
	if !plainText.MatchString(text) {
		return fmt.Errorf("%q could be taken for a command", text)
	}
	format, err := c.announceFormat(ctx, password)
	if err != nil {
		return err
	}
	if format == "" {
		return fmt.Errorf("this server has no command to tell one player: %w", errors.ErrUnsupported)
	}
	return c.ask(ctx, &c.commandBackoff, request{
		password:      password,
		command:       fmt.Sprintf(format, row.Slot, text),
		printsNothing: true,
		read:          func(reply) error { return nil },
	})
}

// Of the engines that can tell one player, Urban Terror has the strictest limit: one request in 180 ms.
const gapAfterCommandList = 250 * time.Millisecond

// announceFormat returns the first of the game's commands for Tell that the server has, or "".
// Where a wrong command would be shown to all players, it asks the server rather than try one.
func (c *Client) announceFormat(ctx context.Context, password string) (string, error) {
	formats := c.engine.Tell
	if !c.engine.dialect().broadcastsUnknown {
		return formats[0], nil
	}
	if time.Since(c.announceChecked) < recheckAfter {
		return c.announce, nil
	}
	commands, err := c.listCommands(ctx, password, "*"+commonSuffix(formats))
	if err != nil {
		return "", err
	}
	c.announceChecked = time.Now()
	c.announce = ""
	for _, format := range formats {
		if commands[commandName(format)] {
			c.announce = format
			return format, sleep(ctx, gapAfterCommandList)
		}
	}
	return "", nil
}

func commandName(format string) string {
	name, _ := cutWord(format)
	return name
}

// commonSuffix returns what the names of all commands end in. It keeps the server's list short.
func commonSuffix(formats []string) string {
	suffix := commandName(formats[0])
	for _, format := range formats[1:] {
		for !strings.HasSuffix(commandName(format), suffix) {
			suffix = suffix[1:]
		}
	}
	return suffix
}

// listCommands returns the names of the server's commands that match a pattern.
func (c *Client) listCommands(ctx context.Context, password, pattern string) (map[string]bool, error) {
	names := map[string]bool{}
	err := c.ask(ctx, &c.commandBackoff, request{
		password: password,
		command:  "cmdlist " + pattern,
		read: func(r reply) error {
			if !strings.HasSuffix(r.text, " commands\n") { // their number
				return errCut
			}
			for line := range strings.SplitSeq(r.text, "\n") {
				line, _, _ = strings.Cut(line, "^") // OpenJK adds a description in colour
				names[commandName(line)] = true
			}
			return nil
		},
	})
	return names, err
}
