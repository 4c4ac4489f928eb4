package matchlog

import (
	"crypto/rand"
	"encoding/json"
	"math"
	"slices"
	"time"

	"evenping/api"
	"evenping/balancer"
)

// notable is the least change of a figure that is worth a sample of its own.
const notable api.Millis = 1

// disk is the log's files.
type disk interface {
	prepare() error
	// key returns the stored key of the aliases. Without one, it stores the proposed one.
	key(proposed []byte) ([]byte, error)
	// append reports whether the line began a new file.
	append(line []byte) (fresh bool, err error)
}

// writer turns statuses and commands into records, and leaves out what it has said already.
type writer struct {
	disk   disk
	masked bool
	mask   mask
	// unready is why the last prepare failed.
	unready error

	agent   *Agent
	devices map[string]Device
	samples map[string]timed[Sample]
}

// prepare can be tried again. The mask has a key whatever the disk does.
func (w *writer) prepare() error {
	if w.masked && w.mask == nil {
		w.mask = mask(rand.Text())
	}
	w.forget()
	err := w.disk.prepare()
	if err == nil && w.masked {
		var key []byte
		if key, err = w.disk.key(w.mask); err == nil {
			w.mask = key
		}
	}
	w.unready = err
	return err
}

// forget has everything said again, for a reader who lacks the earlier lines.
func (w *writer) forget() {
	w.agent, w.devices, w.samples = nil, map[string]Device{}, map[string]timed[Sample]{}
}

func (w *writer) write(at time.Time, r Record) error {
	r.Version, r.Time = Version, at.UTC().Truncate(time.Millisecond)
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	fresh, err := w.disk.append(append(line, '\n'))
	if fresh {
		w.forget()
	}
	return err
}

func (w *writer) gap(gap Gap) error {
	if err := w.prepare(); err != nil {
		return err
	}
	gap.From, gap.Why = gap.From.UTC().Truncate(time.Millisecond), w.mask.text(gap.Why)
	return w.write(time.Now(), Record{Gap: &gap})
}

func (w *writer) command(at time.Time, c Command) error {
	if w.unready != nil {
		return w.unready
	}
	return w.write(at, Record{Command: &Order{
		By: w.mask.text(c.By), Action: c.Action, Server: c.Server, Client: w.mask.client(c.Addr),
		Value: api.ToMillis(c.Value), For: api.ToMillis(c.For),
	}})
}

func (w *writer) status(at time.Time, status api.Status) error {
	if w.unready != nil {
		return w.unready
	}
	if agent := (Agent{status.Version, w.mask.text(status.ConfigError)}); w.agent == nil || agent != *w.agent {
		if err := w.write(at, Record{Agent: &agent}); err != nil {
			return err
		}
		w.agent = &agent
	}
	for _, d := range status.Devices {
		device := Device{
			Name: d.Name, Backend: d.Backend, Fault: w.mask.text(d.Fault), Warning: w.mask.text(d.Warning),
			Repairs: d.Repairs, Shortened: d.Shortened, Unheld: d.Unheld, Dropped: d.Dropped,
		}
		if device != w.devices[d.Name] {
			if err := w.write(at, Record{Device: &device}); err != nil {
				return err
			}
			w.devices[d.Name] = device
		}
	}
	for _, server := range status.Servers {
		sample, last := w.sample(server, status.Lags), w.samples[server.Name]
		// Statuses come about once a second, so the one that is nearly due has to do.
		due := len(sample.Players) > 0 && at.Sub(last.at) > SampleEvery-time.Second
		if due || !alike(sample, last.value) {
			if err := w.write(at, Record{Sample: &sample}); err != nil {
				return err
			}
			w.samples[server.Name] = timed[Sample]{at, sample}
		}
	}
	return nil
}

func (w *writer) sample(s api.Server, lags []api.Lag) Sample {
	sample := Sample{
		Server: s.Name, State: string(s.State), Error: w.mask.text(s.Error), Policy: s.Policy,
		Paused: s.Paused, Locked: s.Locked, Target: *tenths(&s.Target), Players: []Player{},
	}
	for _, p := range s.Players {
		if balancer.Reason(p.Reason) == balancer.Idle && p.Stamped == 0 {
			continue // a connection, not a player
		}
		sample.Players = append(sample.Players, Player{
			Slot: p.Slot, Name: p.Name, Client: w.mask.client(p.Addr), Team: p.Team,
			Base: tenths(p.Base), Added: *tenths(&p.Added), Stamped: *tenths(&p.Stamped), Reported: tenths(p.Reported),
			Source: p.Source, Reason: p.Reason, Note: w.mask.text(p.Note),
		})
	}
	for _, lag := range lags {
		client := w.mask.client(lag.Addr)
		reaches := slices.ContainsFunc(sample.Players, func(p Player) bool { return client.Covers(p.Client) })
		if reaches && (lag.Server == "" || lag.Server == s.Name) {
			sample.Lags = append(sample.Lags, Lag{Client: client, FromPort: lag.Port, Delay: lag.Delay})
		}
	}
	return sample
}

func tenths(m *api.Millis) *api.Millis {
	if m == nil {
		return nil
	}
	return new(api.Millis(math.Round(float64(*m)*10) / 10))
}

// alike ignores the game's own ping and an error's wording, which change all the time.
func alike(a, b Sample) bool {
	return a.State == b.State && (a.Error == "") == (b.Error == "") && a.Policy == b.Policy &&
		a.Paused == b.Paused && a.Locked == b.Locked && near(a.Target, b.Target) && slices.Equal(a.Lags, b.Lags) &&
		slices.EqualFunc(a.Players, b.Players, func(p, q Player) bool {
			if p.Base != nil && q.Base != nil && near(*p.Base, *q.Base) {
				p.Base = q.Base
			}
			if near(p.Added, q.Added) && near(p.Stamped, q.Stamped) {
				p.Added, p.Stamped = q.Added, q.Stamped
			}
			p.Reported = q.Reported
			return p == q
		})
}

func near(a, b api.Millis) bool { return max(a-b, b-a) < notable }
