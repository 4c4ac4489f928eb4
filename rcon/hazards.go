package rcon

import (
	"context"
	"regexp"
	"time"
)

// Hazard is a server variable whose value can spoil equalizing, or make polling unsafe.
type Hazard struct {
	Variable string
	// Check returns what is wrong and what to do, or "" for a harmless value.
	Check func(value string) string
	// Fatal says that a server with this hazard must not be asked for its status.
	Fatal bool
}

// UnsafeStatusError is the text of a Fatal hazard that a server has. Its players are then taken from its traffic.
type UnsafeStatusError string

func (e UnsafeStatusError) Error() string { return string(e) }

// Hazards asks the server for settings that spoil equalizing or make polling unsafe. Each says what to do.
func (c *Client) Hazards(ctx context.Context, password string) (hazards []string, err error) {
	for _, hazard := range c.engine.Hazards {
		if err := sleep(ctx, c.engine.MeanGap); err != nil {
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
	for _, hazard := range c.engine.Hazards {
		if !hazard.Fatal {
			continue
		}
		problem, err := c.checkHazard(ctx, password, hazard)
		if err != nil {
			return err
		}
		if problem != "" {
			return UnsafeStatusError(problem)
		}
	}
	c.foundSafe = time.Now()
	return nil
}

// JK2MV has a colon for the space, and ends the value with a colour code.
var variableValue = regexp.MustCompile(`" is[ :]"([^"]*?)(?:\^7)?"`)

// checkHazard finds no problem in a variable that the server lacks, or that the password may not read.
func (c *Client) checkHazard(ctx context.Context, password string, hazard Hazard) (problem string, err error) {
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
