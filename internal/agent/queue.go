package agent

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"evenping/api"
	"evenping/internal/config"
	"evenping/rcon"
)

// How long delays outlast a silent rcon: enough for a map change.
const silenceLimit = 30 * time.Second

// An errand has this long for its answer, even where the engine would take requests faster.
const errandGap = 250 * time.Millisecond

// console is rcon.Client.
type console interface {
	Poll(ctx context.Context, password string) ([]rcon.Row, error)
	Teams(ctx context.Context, password string) (map[int]string, error)
	Tell(ctx context.Context, password string, row rcon.Row, text string) error
	Close() error
}

// roster is who is on a server, as far as rcon has said.
type roster struct {
	humans   []human
	skipped  []rcon.Row
	answered time.Time // the last good poll
	err      error     // of the last poll
	polls
}

type polls struct {
	count, failed uint64
	took          time.Duration
}

func (r roster) expired() bool { return time.Since(r.answered) >= silenceLimit }

func (r roster) state() api.State {
	switch {
	case errors.Is(r.err, rcon.ErrRefused):
		return api.Refused
	case r.err == nil && r.answered.IsZero():
		return api.Starting
	case r.expired():
		return api.Down
	case r.err != nil:
		return api.Silent
	}
	return api.OK
}

// queue is all the rcon traffic to one server: status first, teams now and then, announcements last.
type queue struct {
	config   *config.Server
	connect  func(config.Server) console
	console  console
	refusals *refusals
	log      zerolog.Logger
	password string
	// spare is the part of the rate limit that polls have left over.
	spare time.Duration

	mu       sync.Mutex // never held across a request
	rows     []rcon.Row
	answered time.Time
	err      error
	polls    polls
	logged   string
	teams    teams
	news     announcer
}

func newQueue(c *config.Server, connect func(config.Server) console, refusals *refusals, log zerolog.Logger) *queue {
	return &queue{config: c, connect: connect, console: connect(*c), refusals: refusals, log: log, spare: c.Game.MeanGap}
}

func (q *queue) close() { q.console.Close() }

// turn polls, and then runs what errands fit in before the next poll.
func (q *queue) turn(ctx context.Context) {
	start, game := time.Now(), &q.config.Game
	rows, err := q.poll(ctx)
	if ctx.Err() != nil {
		return
	}
	if q.polled(rows, err, time.Since(start)); err != nil {
		return
	}

	q.spare = min(q.spare+q.config.Interval-game.MeanGap, 3*game.MeanGap)
	gap := max(game.MinGap, errandGap)
	for at := gap; at+gap <= q.config.Interval && q.spare >= game.MeanGap && q.hasErrand(); at += gap {
		select {
		case <-ctx.Done():
			return
		case <-time.After(at - time.Since(start)):
		}
		errandCtx, cancel := context.WithTimeout(ctx, gap)
		if q.errand(errandCtx) {
			q.spare -= game.MeanGap
		}
		cancel()
	}
}

// poll reads the password anew whenever that could help. Where a stale one counts towards a ban, that is always.
func (q *queue) poll(ctx context.Context) (_ []rcon.Row, err error) {
	if q.password == "" || q.err != nil || q.config.Game.Bans {
		if q.password, err = q.config.Password(); err != nil {
			return nil, err
		}
	}
	if !q.config.Game.Bans {
		return q.console.Poll(ctx, q.password)
	}
	login := q.config.Login(q.password)
	if err := q.refusals.check(q.config.Rcon, login); err != nil {
		return nil, err
	}
	rows, err := q.console.Poll(ctx, q.password)
	if errors.Is(err, rcon.ErrRefused) {
		// The old client would not try the same password again, even once the server has been mended.
		q.close()
		q.console, err = q.connect(*q.config), q.refusals.add(q.config.Rcon, login, err)
	}
	return rows, err
}

func (q *queue) hasErrand() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	_, tell := q.news.next()
	return tell || q.teamsDue()
}

func (q *queue) teamsDue() bool { return q.config.Game.HasTeams() && q.teams.due(q.rows) }

// errand reports whether it sent a request. One that fails is simply due again.
func (q *queue) errand(ctx context.Context) bool {
	q.mu.Lock()
	rows, askTeams := q.rows, q.teamsDue()
	message, tell := q.news.next()
	q.mu.Unlock()

	switch {
	case askTeams:
		slots, err := q.console.Teams(ctx, q.password)
		q.mu.Lock()
		defer q.mu.Unlock()
		q.teams.update(rows, slots, err)
	case tell && q.spare >= 2*q.config.Game.MeanGap: // one request stays in hand for the teams
		err := q.console.Tell(ctx, q.password, rcon.Row{Slot: message.to.slot}, message.text)
		q.mu.Lock()
		defer q.mu.Unlock()
		q.news.sent(message, err)
	default:
		return false
	}
	return true
}

func (q *queue) polled(rows []rcon.Row, err error, took time.Duration) {
	q.mu.Lock()
	q.polls.count, q.polls.took = q.polls.count+1, q.polls.took+took
	if q.err = err; err == nil {
		q.rows, q.answered = ownNames(rows, q.rows), time.Now()
	} else {
		q.polls.failed++
	}
	state := roster{answered: q.answered, err: err}.state()
	news := q.logged != string(state)+errorText(err)
	q.logged = string(state) + errorText(err)
	q.mu.Unlock()

	if news && err != nil {
		q.log.Warn().Str("state", string(state)).Msg(err.Error())
	} else if news {
		q.log.Info().Msg("the server answers")
	}
}

// ownNames lets go of the reply, of which each name is a part.
func ownNames(rows, before []rcon.Row) []rcon.Row {
	for i := range rows {
		if i < len(before) && before[i].Name == rows[i].Name {
			rows[i].Name = before[i].Name
		} else {
			rows[i].Name = strings.Clone(rows[i].Name)
		}
	}
	return rows
}

// roster counts those who are still joining as humans, so that their flows are learned early.
func (q *queue) roster(humans []human) roster {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := roster{humans: humans, answered: q.answered, err: q.err, polls: q.polls}
	if r.expired() {
		return r
	}
	for _, row := range q.rows {
		if row.Skip != "" && row.Skip != rcon.NoPing && row.Skip != rcon.Connecting {
			r.skipped = append(r.skipped, row)
			continue
		}
		role, told := q.teams.role(row)
		if !told {
			role.team = q.config.TeamOf(row.Addr.Addr())
		}
		role.spectator = role.spectator || row.Spectator
		r.humans = append(r.humans, human{row, role})
	}
	return r
}

// offer shows the queue a cycle's outcome, to announce.
func (q *queue) offer(seats []seat) {
	if q.config.Announce {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.news.observe(seats)
	}
}
