package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/control"
	"evenping/internal/referee/matchlog"
)

// beginCommand waits for the command before. It fails once the agent stops:
// a request can outlive the socket, and must not reach a datapath that is being closed.
func (a *agent) beginCommand() error {
	a.commands.Lock()
	if a.stopping {
		a.commands.Unlock()
		return errors.New("the agent is stopping")
	}
	return nil
}

func (a *agent) endCommand() { a.commands.Unlock() }

// SetLag replaces the lag of the same client and scope. A delay of 0 clears it.
func (a *agent) SetLag(by control.Caller, request api.LagRequest) (api.Lag, error) {
	if err := control.CheckLag(request); err != nil {
		return api.Lag{}, err
	}
	lag := api.Lag{Addr: onTheWire(request.Addr), Scope: request.Scope, Delay: request.Delay}
	if request.Player != "" {
		found, err := a.findPlayer(request.Server, request.Player)
		if err != nil {
			return api.Lag{}, err
		}
		lag.Addr = found.addr
		lag.Name = found.name
		lag.Scope = cmp.Or(request.Scope, api.Scope{Server: found.server.config.Name})
	}
	if request.For > 0 {
		lag.Until = time.Now().Add(request.For.Duration())
	}
	if err := a.beginCommand(); err != nil {
		return api.Lag{}, err
	}
	defer a.endCommand()
	if err := a.lags.set(lag); err != nil {
		return api.Lag{}, err
	}
	a.logLag(by, matchlog.SetLag, lag, request.For.Duration())
	a.save()
	return lag, nil
}

// ClearLags clears what matches the parts of the request that are given.
func (a *agent) ClearLags(by control.Caller, request api.LagRequest) ([]api.Lag, error) {
	if err := a.beginCommand(); err != nil {
		return nil, err
	}
	defer a.endCommand()
	cleared, err := a.clearLags(request)
	if err != nil {
		return nil, err
	}
	for _, lag := range cleared {
		a.logLag(by, matchlog.ClearLag, lag, 0)
	}
	a.save()
	return cleared, nil
}

// clearLags takes a name for the lags that were set under it, since the player may have left, and else for a player.
func (a *agent) clearLags(request api.LagRequest) ([]api.Lag, error) {
	if request.Player == "" {
		return a.lags.clearRequested(request)
	}
	if err := control.CheckClient("a lag", request.Player, request.Addr); err != nil {
		return nil, err
	}
	var addrs []netip.AddrPort
	for _, lag := range a.lags.list() {
		if strings.EqualFold(lag.Name, request.Player) && !slices.Contains(addrs, lag.Addr) {
			addrs = append(addrs, lag.Addr)
		}
	}
	if len(addrs) == 1 {
		request.Addr = addrs[0]
		return a.lags.clearRequested(request)
	}
	found, err := a.findPlayer(request.Server, request.Player)
	if err != nil {
		return nil, err
	}
	request.Addr = found.addr
	return a.lags.clearRequested(request)
}

// findPlayer looks on the named server, or on all for no name.
func (a *agent) findPlayer(serverName, player string) (client, error) {
	servers, err := a.selectServers(serverName)
	if err != nil {
		return client{}, err
	}
	return findClient(servers, player)
}

// expireLags need not save: a lag's end is saved with it.
func (a *agent) expireLags() {
	ended, err := a.lags.clearExpired()
	if err != nil {
		a.log.Error().Err(err).Msg("ending a lag")
		return
	}
	for _, lag := range ended {
		a.logLag("", matchlog.LagExpired, lag, 0)
	}
}

func (a *agent) logLag(by control.Caller, action matchlog.Action, lag api.Lag, lasts time.Duration) {
	a.log.Info().Str("by", string(by)).Stringer("addr", lag.Addr).Float64("delay_ms", float64(lag.Delay)).
		Msg(string(action))
	a.record(by, matchlog.Command{
		Action: action, Server: lag.Server, Addr: lag.Addr, Value: lag.Delay.Duration(), For: lasts,
	})
}

// Referee takes effect with the next cycle, within a second. A lock at the present target first waits for the roles.
func (a *agent) Referee(by control.Caller, request api.MatchRequest) ([]api.Match, error) {
	if request.Action == api.Lock && request.Target == 0 {
		servers, _, _ := a.serversToControl(request.Server) // referee reports the error
		a.awaitSettled(servers)
	}
	if err := a.beginCommand(); err != nil {
		return nil, err
	}
	defer a.endCommand()
	matches, err := a.referee(request)
	if err != nil {
		return nil, err
	}
	a.logControl(by, request, matches)
	a.save()
	return matches, nil
}

func (a *agent) logControl(by control.Caller, request api.MatchRequest, matches []api.Match) {
	changed := filter(matches, func(m api.Match) bool { return m.SkippedFor == "" })
	for _, m := range changed {
		a.log.Info().Str("by", string(by)).Str("server", m.Server).Bool("paused", m.Paused).
			Float64("locked_at_ms", float64(m.LockedAt)).Msg(string(request.Action))
	}
	command := matchlog.Command{
		Action: matchlog.Action(request.Action), Server: request.Server, Value: request.Target.Duration(),
	}
	if len(changed) == len(matches) {
		a.record(by, command)
		return
	}
	// A command for all servers would appear in the report of a match that it has not touched.
	for _, m := range changed {
		command.Server = m.Server
		a.record(by, command)
	}
}

// serversToControl skips the servers with a running match, unless one is named or is the agent's only server.
func (a *agent) serversToControl(name string) (selected, skipped []*server, err error) {
	servers, err := a.selectServers(name)
	if len(servers) <= 1 {
		return servers, nil, err
	}
	for _, s := range servers {
		if a.matches.nameOn(s.config.Name) == "" {
			selected = append(selected, s)
		} else {
			skipped = append(skipped, s)
		}
	}
	if len(selected) == 0 {
		return nil, nil, api.BadRequest("matches are running on " + shortList(a.matches.servers()) +
			": to change one, name it with --server")
	}
	return selected, skipped, nil
}

// referee changes all the selected servers, or none. The skipped ones come last in the result.
func (a *agent) referee(request api.MatchRequest) ([]api.Match, error) {
	if request.Renew && (request.Action != api.Lock || request.Target != 0) {
		return nil, api.BadRequest("renew is only for a lock without a target")
	}
	servers, skipped, err := a.serversToControl(request.Server)
	if err != nil {
		return nil, err
	}
	// No cycle may change a target between the check and the lock.
	for _, s := range slices.Concat(servers, skipped) {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	for _, s := range servers {
		if err := s.checkControl(request); err != nil {
			return nil, err
		}
	}
	var matches []api.Match
	for _, s := range servers {
		matches = append(matches, s.applyControl(request))
	}
	for _, s := range skipped {
		unchanged := s.controlsSince(s.balancer.Controls())
		unchanged.SkippedFor = a.matches.nameOn(s.config.Name)
		matches = append(matches, unchanged)
	}
	return matches, nil
}

// checkControl says why a request cannot be applied. The caller holds s.mu.
func (s *server) checkControl(request api.MatchRequest) error {
	var err error
	switch {
	case request.Renew:
		_, err = s.balancer.PolicyTarget()
	case request.Action == api.Lock:
		err = s.balancer.CheckLock(request.Target.Duration())
	case !slices.Contains([]api.Action{api.Pause, api.Resume, api.Unlock}, request.Action):
		return api.BadRequest(fmt.Sprintf("unknown action %q", request.Action))
	}
	if err != nil {
		return api.BadRequest(fmt.Sprintf("%s: %v", s.config.Name, err))
	}
	return nil
}

// applyControl applies a request that checkControl has accepted. The caller holds s.mu.
func (s *server) applyControl(request api.MatchRequest) api.Match {
	before := s.balancer.Controls()
	if request.Action == api.Unlock || request.Renew {
		s.balancer.Unlock()
	}
	var warning string
	switch request.Action {
	case api.Pause, api.Resume:
		s.balancer.Pause(request.Action == api.Pause)
	case api.Lock:
		if request.Target == 0 {
			warning = s.teamsWarning()
		}
		_ = s.balancer.Lock(request.Target.Duration())
	}

	result := s.controlsSince(before)
	result.Warning = warning
	return result
}

// controlsSince describes the controls as they were and as they are. The caller holds s.mu.
func (s *server) controlsSince(before balancer.Controls) api.Match {
	after := s.balancer.Controls()
	policyTarget, _ := s.balancer.PolicyTarget() // 0 if there is none
	return api.Match{
		Server:       s.config.Name,
		Paused:       after.Paused,
		LockedAt:     api.ToMillis(after.Lock),
		WasPaused:    before.Paused,
		WasLockedAt:  api.ToMillis(before.Lock),
		PolicyTarget: api.ToMillis(policyTarget),
		Announces:    s.config.Announce,
	}
}

// selectServers returns the named server, or all for no name.
func (a *agent) selectServers(name string) ([]*server, error) {
	servers := a.currentServers()
	if name == "" {
		if len(servers) == 0 {
			return nil, api.BadRequest("the agent has no server")
		}
		return servers, nil
	}
	var names []string
	for _, s := range servers {
		if s.config.Name == name {
			return []*server{s}, nil
		}
		names = append(names, s.config.Name)
	}
	return nil, noSuchServer(name, names)
}

func noSuchServer(name string, names []string) error {
	slices.Sort(names)
	list := cmp.Or(shortList(names), "none")
	return api.BadRequest(fmt.Sprintf("no server is named %q; the agent has: %s", name, list))
}
