package rcon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A server can be replaced between two polls, so what was learned about it is checked again after this time.
const recheckAfter = time.Minute

// Client talks to one server. After ErrRefused it sends nothing for a minute, and then
// for ever longer, unless the password changes. Where the game bans, it waits for that change.
// It is not safe for concurrent use.
type Client struct {
	engine    Engine
	transport transport

	// slots and mapName are those of the last whole reply.
	slots   []int
	mapName string
	// foundSafe is when the server last showed that it has no fatal hazard.
	foundSafe time.Time
	// announce is the format of the server's command for Tell, or empty. It was looked up at announceChecked.
	announce        string
	announceChecked time.Time
	playerList      playerListState
	// omitQuotes says that a password that looks like a comment has worked only without quotes.
	omitQuotes bool
	// A password may be good for status alone, so the other commands back off by themselves.
	pollBackoff, commandBackoff backoff
}

// NewClient returns a client for the server at HOST:PORT. It connects when it is first used.
func NewClient(engine Engine, addr string) *Client {
	c := &Client{engine: engine}
	if engine.Dialect != "" {
		c.transport = engine.dialect().newTransport(addr)
	}
	return c
}

// Close closes the client's socket.
func (c *Client) Close() error {
	if c.transport != nil {
		c.transport.disconnect()
	}
	return nil
}

// Poll asks for the server's status once.
func (c *Client) Poll(ctx context.Context, password string) (rows []Row, err error) {
	if c.transport == nil {
		return nil, errNoRcon
	}
	if err := c.checkSafeToPoll(ctx, password); err != nil {
		return nil, err
	}
	rows, datagrams, err := c.askStatus(ctx, password)
	suspect := errors.Is(err, errMaybeIncomplete)
	if err != nil && !suspect {
		// The server may be restarting as another program.
		c.foundSafe = time.Time{}
		c.announceChecked = time.Time{}
		c.playerList.offered = false
		return nil, err
	}

	// A lost datagram can leave a table that looks whole. Believe an odd one the second time.
	vanished, same := c.updateSlots(rows)
	if suspect && !same {
		return nil, err
	}
	halfADatagram := len(rows) / datagrams / 2 // in rows
	if datagrams > 1 && vanished >= max(2, halfADatagram) {
		return nil, fmt.Errorf("%w: %d players vanished from a split reply", ErrMissed, vanished)
	}
	return rows, nil
}

// askStatus also returns in how many datagrams the reply came.
func (c *Client) askStatus(ctx context.Context, password string) (rows []Row, datagrams int, err error) {
	dialect := c.engine.dialect()
	err = c.ask(ctx, &c.pollBackoff, request{
		password: password,
		command:  dialect.statusCommand,
		endings:  dialect.endings,
		read: func(r reply) (err error) {
			datagrams = len(r.boundaries) + 1
			rows, err = dialect.readStatus(r)
			if err == nil {
				c.mapName = mapName(r.text)
			}
			return err
		},
	})
	return rows, datagrams, err
}

// updateSlots remembers who is there. It returns how many have left, and whether nobody has come or left.
func (c *Client) updateSlots(rows []Row) (vanished int, same bool) {
	if slices.EqualFunc(c.slots, rows, func(slot int, row Row) bool { return slot == row.Slot }) {
		return 0, true
	}
	slots := make([]int, len(rows))
	for i, row := range rows {
		slots[i] = row.Slot
	}
	for _, slot := range c.slots {
		if !slices.Contains(slots, slot) {
			vanished++
		}
	}
	c.slots = slots
	return vanished, false
}

// Retry asks a second time after ErrMissed, once the game's rate limit allows: another tool may just have used it up.
func Retry[T any](ctx context.Context, engine Engine, ask func() (T, error)) (T, error) {
	began := time.Now()
	answer, err := ask()
	if !errors.Is(err, ErrMissed) {
		return answer, err
	}
	if interrupted := sleep(ctx, engine.MeanGap-time.Since(began)); interrupted != nil {
		return answer, err
	}
	return ask()
}

// sleep waits before a request. If ctx ends first, the request is missed.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrMissed, ctx.Err())
	}
}
