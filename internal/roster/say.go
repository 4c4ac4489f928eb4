package roster

import (
	"context"
	"errors"

	"evenping/rcon"
)

// Say has Run show all players a text as soon as the rate limit has room. It replaces one that still waits.
func (p *Polled) Say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.toSay = text
}

// say tries only once: some engines show the text, and send no reply.
func (p *Polled) say(ctx context.Context) {
	p.mu.Lock()
	text := p.toSay
	p.toSay = ""
	p.mu.Unlock()

	err := p.login.console.Say(ctx, p.login.password, text)
	if err != nil && !errors.Is(err, rcon.ErrMissed) {
		p.opts.Log.Warn().Err(err).Msg("telling the players of the match")
	}
}
