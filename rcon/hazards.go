package rcon

import (
	"context"
	"regexp"
	"time"

	"evenping/internal/game"
)

// Hazards asks the server for settings that spoil equalizing or make polling unsafe. Each says what to do.
func (c *Client) Hazards(ctx context.Context, password string) (hazards []string, err error) {
	for _, hazard := range c.game.descriptor.Hazards {
		if err := sleep(ctx, c.game.MeanGap); err != nil {
			return hazards, err
		}
		problem, err := c.checkHazard(ctx, password, hazard)
		if err != nil {
			return hazards, err
		}
		if problem != "" {
			hazards = append(hazards, problem)
		}
	}
	return hazards, nil
}

// checkSafeToPoll returns an error unless it is known that asking for the status does the server no harm.
func (c *Client) checkSafeToPoll(ctx context.Context, password string) error {
	if time.Since(c.foundSafe) < recheckAfter {
		return nil
	}
	for _, hazard := range c.game.descriptor.Hazards {
		if !hazard.Fatal {
			continue
		}
		problem, err := c.checkHazard(ctx, password, hazard)
		if err != nil {
			return err
		}
		if problem != "" {
			return game.UnsafeStatusError(problem)
		}
	}
	c.foundSafe = time.Now()
	return nil
}

// JK2MV has a colon for the space, and ends the value with a colour code.
var variableValue = regexp.MustCompile(`" is[ :]"([^"]*?)(?:\^7)?"`)

// checkHazard finds no problem in a variable that the server lacks, or that the password may not read.
func (c *Client) checkHazard(ctx context.Context, password string, hazard game.Hazard) (problem string, err error) {
	err = c.ask(ctx, &c.pollBackoff, request{
		password: password,
		command:  hazard.Variable,
		read: func(r reply) error {
			if match := variableValue.FindStringSubmatch(r.text); match != nil {
				problem = hazard.Check(printable(match[1]))
			}
			return nil
		},
	})
	return problem, err
}
