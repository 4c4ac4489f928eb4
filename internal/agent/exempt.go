package agent

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"evenping/api"
	"evenping/internal/control"
	"evenping/internal/referee/matchlog"
	"evenping/internal/roster"
)

// Each cycle compares every player with each of a server's exemptions.
const maxExemptions = 256

// Exempt changes all the selected servers, or none. It takes effect with the next cycle.
func (a *agent) Exempt(by control.Caller, request api.ExemptRequest) ([]api.Exemption, error) {
	if err := a.beginCommand(); err != nil {
		return nil, err
	}
	defer a.endCommand()
	servers, err := a.serversToExemptOn(request)
	if err != nil {
		return nil, err
	}
	exemption := api.Exemption{Addr: onTheWire(request.Addr)}
	if request.Player != "" {
		found, err := findClient(servers, request.Player)
		if err != nil {
			return nil, err
		}
		servers = []*server{found.server}
		exemption = api.Exemption{Addr: found.addr, Name: found.name}
	}

	isOther := func(old api.Exemption) bool { return old.Addr != exemption.Addr }
	for _, s := range servers {
		if len(filter(s.exemptions(), isOther)) >= maxExemptions {
			return nil, api.BadRequest(fmt.Sprintf("%s: there can be at most %d exemptions; "+
				"the config file's exempt takes whole networks", s.config.Name, maxExemptions))
		}
	}
	var added []api.Exemption
	for _, s := range servers {
		exemption.Server = s.config.Name
		s.setExemptions(append(filter(s.exemptions(), isOther), exemption))
		added = append(added, exemption)
	}
	a.logExemptions(by, matchlog.Exempt, added)
	a.save()
	return added, nil
}

// Unexempt also finds a player who has left, by the name that they had.
func (a *agent) Unexempt(by control.Caller, request api.ExemptRequest) ([]api.Exemption, error) {
	if err := a.beginCommand(); err != nil {
		return nil, err
	}
	defer a.endCommand()
	servers, err := a.serversToExemptOn(request)
	if err != nil {
		return nil, err
	}
	ended, err := findExemptions(servers, request)
	if err != nil {
		return nil, err
	}
	for _, s := range servers {
		s.setExemptions(filter(s.exemptions(), func(e api.Exemption) bool { return !slices.Contains(ended, e) }))
	}
	a.logExemptions(by, matchlog.Unexempt, ended)
	a.save()
	return ended, nil
}

// serversToExemptOn also checks the request.
func (a *agent) serversToExemptOn(request api.ExemptRequest) ([]*server, error) {
	if err := control.CheckClient("an exemption", request.Player, request.Addr); err != nil {
		return nil, err
	}
	return a.selectServers(request.Server)
}

// findExemptions returns at least one, or says why there is none.
func findExemptions(servers []*server, request api.ExemptRequest) ([]api.Exemption, error) {
	if request.Player == "" {
		return exemptionsAt(servers, onTheWire(request.Addr))
	}
	var named []api.Exemption
	for _, s := range servers {
		hasName := func(e api.Exemption) bool { return strings.EqualFold(e.Name, request.Player) }
		named = append(named, filter(s.exemptions(), hasName)...)
	}
	if len(named) == 1 {
		return named, nil
	}
	if len(named) > 1 {
		var list []string
		for _, e := range named {
			list = append(list, fmt.Sprintf("%s on server %s", addressText(e.Addr), e.Server))
		}
		return nil, api.BadRequest(fmt.Sprintf("%q fits %d exemptions: %s; add --server, or give the address",
			request.Player, len(named), shortList(list)))
	}

	found, err := findClient(servers, request.Player)
	if err != nil {
		return nil, err
	}
	return exemptionsAt([]*server{found.server}, found.addr)
}

func exemptionsAt(servers []*server, addr netip.AddrPort) ([]api.Exemption, error) {
	var found []api.Exemption
	for _, s := range servers {
		found = append(found, filter(s.exemptions(), func(e api.Exemption) bool { return overlap(e.Addr, addr) })...)
	}
	if len(found) > 0 {
		return found, nil
	}
	for _, s := range servers {
		if s.config.Exempt.Contain(addr.Addr()) {
			return nil, api.BadRequest(fmt.Sprintf(
				"%s: the config file exempts %s: remove it there, and run `evenping reload`",
				s.config.Name, addr.Addr()))
		}
	}
	return nil, api.BadRequest(addressText(addr) + " is not exempt; `evenping exempt` lists those who are")
}

func (a *agent) logExemptions(by control.Caller, action matchlog.Action, exemptions []api.Exemption) {
	for _, e := range exemptions {
		a.log.Info().Str("by", string(by)).Str("server", e.Server).Str("player", e.Name).Stringer("addr", e.Addr).
			Msg(string(action))
		a.record(by, matchlog.Command{Action: action, Server: e.Server, Addr: e.Addr})
	}
}

// restoreExemptions drops those of servers that are gone.
func (a *agent) restoreExemptions(saved []api.Exemption) {
	for _, s := range a.currentServers() {
		s.setExemptions(filter(saved, func(e api.Exemption) bool { return e.Server == s.config.Name }))
	}
}

// exemptions returns a list that must not be changed.
func (s *server) exemptions() []api.Exemption {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.exempt
}

func (s *server) setExemptions(exemptions []api.Exemption) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clientsChanged = s.clientsChanged || !slices.Equal(s.exempt, exemptions)
	s.exempt = exemptions
}

// isExempt asks the config file and the referee.
func (s *server) isExempt(p *roster.Player) bool {
	addr := cmp.Or(p.Flow.Client, p.Addr)
	covers := func(e api.Exemption) bool { return e.Addr == addr || e.Addr == netip.AddrPortFrom(addr.Addr(), 0) }
	return s.config.Exempt.Contain(addr.Addr()) || slices.ContainsFunc(s.exempt, covers)
}
