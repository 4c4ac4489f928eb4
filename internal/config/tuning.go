package config

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"evenping/balancer"
	"evenping/internal/game"
)

// With longer cycles, one missed poll would end all delays.
const maxInterval = 15 * time.Second

// A longer grace would outlast most matches.
const maxJoinGrace = time.Hour

// PushedPings is the ping source of a server whose plugin sends the game's pings.
const PushedPings balancer.Source = "push"

// Tuning is what [defaults] and [game.NAME] can set for many servers.
type Tuning struct {
	balancer.Settings
	Interval time.Duration
	Announce bool
	Exempt   Networks
	Teams    map[string]Networks
	// Players are the [[player]] tables, which all servers share.
	Players Players
}

// Networks is a list of addresses.
type Networks []netip.Prefix

// Contain reports whether the address is on the list.
func (n Networks) Contain(addr netip.Addr) bool {
	return slices.ContainsFunc(n, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func (n Networks) overlap(other netip.Prefix) bool { return slices.ContainsFunc(n, other.Overlaps) }

// TeamOf returns the team whose list has the address, or "".
func (t Tuning) TeamOf(addr netip.Addr) string {
	for name, networks := range t.Teams {
		if networks.Contain(addr) {
			return name
		}
	}
	return ""
}

func defaults(g game.Game) Tuning {
	return Tuning{
		Interval: game.DefaultInterval,
		Settings: balancer.Settings{
			MaxPing:      g.MaxPing,
			Source:       balancer.Auto,
			Policy:       balancer.Highest,
			Fraction:     0.8,
			Ramp:         balancer.Immediate,
			RampRate:     10 * time.Millisecond,
			RampHalfLife: 2 * time.Second,
		},
	}
}

// readTuning returns the given settings with those of the table on top.
func readTuning(t *table, tuning Tuning) Tuning {
	set(t, "interval", &tuning.Interval, interval)
	set(t, "max_ping", &tuning.MaxPing, delay)
	set(t, "max_added", &tuning.MaxAdded, delay)
	set(t, "join_grace", &tuning.JoinGrace, joinGrace)
	set(t, "ping_source", &tuning.Source, fromText(oneOf(
		balancer.Auto, balancer.Rcon, balancer.Wire, balancer.ICMP, PushedPings)))
	set(t, "policy", &tuning.Policy, fromText(oneOf(
		balancer.Highest, balancer.Capped, balancer.Fixed, balancer.Fraction, balancer.Top3, balancer.Teams)))
	set(t, "target", &tuning.Target, delay)
	set(t, "fraction", &tuning.Fraction, share)
	set(t, "teams", &tuning.Teams, teams)
	set(t, "ramp", &tuning.Ramp, fromText(oneOf(balancer.Immediate, balancer.Linear, balancer.Exponential)))
	set(t, "ramp_rate", &tuning.RampRate, rate)
	set(t, "ramp_half_life", &tuning.RampHalfLife, interval)
	set(t, "announce", &tuning.Announce, boolean)
	set(t, "exempt", &tuning.Exempt, networks)
	return tuning
}

// fitToGame refuses what the game cannot do, and keeps to its rcon limit.
func fitToGame(t *table, g game.Game, tuning Tuning) Tuning {
	for _, limit := range limitsOf(g, tuning) {
		t.forbid(limit.why, limit.key)
	}
	if least := g.Rcon.ShortestInterval(); tuning.Interval < least {
		t.warn("interval", fmt.Sprintf("raised to %s, to stay within %s's rcon limit", least, g.Family()))
		tuning.Interval = least
	}
	return tuning
}

// limit is a key that a game cannot use as it is set.
type limit struct{ key, why string }

func limitsOf(g game.Game, tuning Tuning) (limits []limit) {
	subject := g.Family()
	if g.LacksItsRcon() {
		subject = "this server"
	}
	add := func(key, format string) { limits = append(limits, limit{key, fmt.Sprintf(format, subject)}) }
	if tuning.Source == balancer.Wire && g.Packets.Format == "" {
		add("ping_source", `the packets of %s cannot be timed on the wire; use "auto" or "rcon"`)
	}
	if tuning.Source == balancer.Rcon && g.Roster != game.FromRcon {
		add("ping_source", `%s has no rcon; use "auto" or "wire"`)
	}
	if tuning.Source == PushedPings && g.Roster != game.FromPush {
		add("ping_source", `nothing pushes the pings of %s; set roster = "push" under its [[server]]`)
	}
	if tuning.Source == balancer.ICMP && g.Protocol == game.TCP {
		add("ping_source", `%s is always timed on the wire; use "auto"`)
	}
	if tuning.Announce && len(g.Rcon.Tell) == 0 {
		add("announce", "%s has no way to tell one player something")
	}
	if g.Roster != game.FromRcon {
		add("interval", "has no effect, since %s has no rcon to poll")
	}
	return limits
}

// checkPolicy checks the keys that depend on others, once a server's are all known.
func (s *Server) checkPolicy(t *table) {
	switch {
	case s.Policy != balancer.Fixed || !t.sure("policy"):
	case s.Target == 0:
		t.fail("target", errors.New(`is missing: the policy "fixed" needs one`))
	case s.Target > s.MaxPing && t.sure("max_ping"):
		t.fail("target", fmt.Errorf("%s is above max_ping, which is %s", s.Target, s.MaxPing))
	}
	for _, key := range []struct {
		name, needs, value string
		met                bool
	}{
		{"target", "policy", "fixed", s.Policy == balancer.Fixed},
		{"fraction", "policy", "fraction", s.Policy == balancer.Fraction},
		{"teams", "policy", "teams", s.Policy == balancer.Teams},
		{"ramp_rate", "ramp", "linear", s.Ramp == balancer.Linear},
		{"ramp_half_life", "ramp", "exponential", s.Ramp == balancer.Exponential},
	} {
		if t.has(key.name) && !key.met && t.sure(key.needs) {
			t.fail(key.name, fmt.Errorf("has no effect without the %s %q", key.needs, key.value))
		}
	}
}

func networks(value any) (Networks, error) {
	return listOf(fromText(parsePrefix))(value)
}

func teams(value any) (map[string]Networks, error) {
	lists, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New(`must be a table such as { red = ["192.0.2.0/24"], blue = ["198.51.100.7"] }`)
	}
	teams := map[string]Networks{}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		_, nameErr := text(name)
		list, listErr := networks(lists[name])
		if err := errors.Join(nameErr, listErr); err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
		for other, theirs := range teams {
			if i := slices.IndexFunc(list, theirs.overlap); i >= 0 {
				return nil, fmt.Errorf("%s is in both %q and %q", list[i], other, name)
			}
		}
		teams[name] = list
	}
	return teams, nil
}
