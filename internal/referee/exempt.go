package referee

import (
	"fmt"
	"net/netip"
	"strings"

	"evenping/api"
	"evenping/internal/referee/matchlog"
)

// Each cycle compares every player with each of a server's exemptions.
const maxExemptions = 256

// Exempt changes all the selected servers, or none. It takes effect with the next cycle.
func (r *Referee) Exempt(by Caller, request api.ExemptRequest) ([]api.Exemption, error) {
	if err := r.store.Begin(); err != nil {
		return nil, err
	}
	defer r.store.End()
	servers, client, err := r.selectClient("an exemption", request.Server, request.Player, request.Addr)
	if err != nil {
		return nil, err
	}

	isOther := func(old api.Exemption) bool { return old.Addr != client.Addr }
	for _, s := range servers {
		if len(filter(s.Rulings().Exemptions, isOther)) >= maxExemptions {
			return nil, api.BadRequest(fmt.Sprintf("%s: there can be at most %d exemptions; "+
				"the config file's exempt takes whole networks", s.Config().Name, maxExemptions))
		}
	}
	var added []api.Exemption
	for _, s := range servers {
		exemption := api.Exemption{Server: s.Config().Name, Addr: client.Addr, Name: client.Name}
		rulings := s.Rulings()
		rulings.Exemptions = append(filter(rulings.Exemptions, isOther), exemption)
		s.SetRulings(rulings)
		added = append(added, exemption)
	}
	r.journal.exemptions(by, matchlog.Exempt, added)
	r.store.Save()
	return added, nil
}

// Unexempt also finds a player who has left, by the name that they had.
func (r *Referee) Unexempt(by Caller, request api.ExemptRequest) ([]api.Exemption, error) {
	if err := r.store.Begin(); err != nil {
		return nil, err
	}
	defer r.store.End()
	if err := checkClient("an exemption", request.Player, request.Addr); err != nil {
		return nil, err
	}
	servers, err := r.opts.Servers.named(request.Server)
	if err != nil {
		return nil, err
	}
	if request.Player == "" {
		servers, err = r.matches.spareFor(servers, func(s Server) bool { return len(exemptionsOn(s, request.Addr)) > 0 })
		if err != nil {
			return nil, err
		}
	}
	ended, err := findExemptions(servers, request)
	if err != nil {
		return nil, err
	}
	for _, s := range servers {
		rulings := s.Rulings()
		rulings.Exemptions = without(rulings.Exemptions, ended)
		s.SetRulings(rulings)
	}
	r.journal.exemptions(by, matchlog.Unexempt, ended)
	r.store.Save()
	return ended, nil
}

// findExemptions returns at least one, or says why there is none.
func findExemptions(servers []Server, request api.ExemptRequest) ([]api.Exemption, error) {
	if request.Player == "" {
		return exemptionsAt(servers, onTheWire(request.Addr))
	}
	var named []api.Exemption
	for _, s := range servers {
		hasName := func(e api.Exemption) bool { return strings.EqualFold(e.Name, request.Player) }
		named = append(named, filter(s.Rulings().Exemptions, hasName)...)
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
	return exemptionsAt([]Server{found.Server}, found.Addr)
}

func exemptionsAt(servers []Server, addr netip.AddrPort) ([]api.Exemption, error) {
	var found []api.Exemption
	for _, s := range servers {
		found = append(found, exemptionsOn(s, addr)...)
	}
	if len(found) > 0 {
		return found, nil
	}
	for _, s := range servers {
		if s.Config().Exempt.Contain(addr.Addr()) {
			return nil, api.BadRequest(fmt.Sprintf(
				"%s: the config file exempts %s: remove it there, and run `evenping reload`",
				s.Config().Name, addr.Addr()))
		}
	}
	return nil, api.BadRequest(addressText(addr) + " is not exempt; `evenping exempt` lists those who are")
}

func exemptionsOn(s Server, addr netip.AddrPort) []api.Exemption {
	return filter(s.Rulings().Exemptions, func(e api.Exemption) bool { return overlap(e.Addr, onTheWire(addr)) })
}
