package agent

import (
	"fmt"
	"net/netip"
	"strings"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/control"
	"evenping/internal/referee/matchlog"
)

// A server's names are written with each save.
const maxNames = 256

// Name changes all the selected servers, or none. It takes effect with the next cycle.
func (a *agent) Name(by control.Caller, request api.NameRequest) ([]api.NamedClient, error) {
	change, err := checkIdentity(request.Identity)
	if err != nil {
		return nil, err
	}
	if err := a.beginCommand(); err != nil {
		return nil, err
	}
	defer a.endCommand()
	servers, addr, err := a.clientToName(request)
	if err != nil {
		return nil, err
	}
	for _, s := range servers {
		if err := s.checkName(addr, change); err != nil {
			return nil, err
		}
	}

	var named []api.NamedClient
	for _, s := range servers {
		named = append(named, s.name(addr, change))
	}
	a.logNames(by, matchlog.Name, named)
	a.save()
	return named, nil
}

// checkIdentity returns it without space around the names.
func checkIdentity(identity api.Identity) (api.Identity, error) {
	if identity == (api.Identity{}) {
		return identity, api.BadRequest("give the player a name, a team, or the role of a spectator")
	}
	var err error
	identity.Name, err = checkOptionalName("the name", identity.Name)
	if err != nil {
		return identity, err
	}
	identity.Team, err = checkOptionalName("the team", identity.Team)
	return identity, err
}

func checkOptionalName(what, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	name, err := config.ParseName(name)
	if err != nil {
		return "", api.BadRequest(what + " " + err.Error())
	}
	return name, nil
}

// clientToName takes a name or a slot for that player's server, and an address for all the selected ones.
func (a *agent) clientToName(request api.NameRequest) ([]*server, netip.AddrPort, error) {
	if err := control.CheckClient("a name", request.Player, request.Addr); err != nil {
		return nil, netip.AddrPort{}, err
	}
	if request.Player == "" {
		servers, err := a.selectServers(request.Server)
		return servers, onTheWire(request.Addr), err
	}
	found, err := a.findPlayer(request.Server, request.Player)
	return []*server{found.server}, found.addr, err
}

func (s *server) checkName(addr netip.AddrPort, change api.Identity) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, known := s.names[addr]
	switch {
	case !known && len(s.names) >= maxNames:
		return api.BadRequest(fmt.Sprintf("%s: there can be at most %d names; "+
			"put regular players in the config file, as [[player]]", s.config.Name, maxNames))
	case change.Team != "" && s.roster.HasTeams:
		return api.BadRequest(s.config.Name + ": the game tells the teams itself, so it takes no --team")
	}
	return nil
}

// Unname also finds a player who has left, by the name that they were given.
func (a *agent) Unname(by control.Caller, request api.NameRequest) ([]api.NamedClient, error) {
	if err := a.beginCommand(); err != nil {
		return nil, err
	}
	defer a.endCommand()
	forgotten, err := a.findNames(request)
	if err != nil {
		return nil, err
	}
	for _, c := range forgotten {
		servers, _ := a.selectServers(c.Server) // it was found there, and no reload runs beside a command
		servers[0].unname(c.Addr)
	}
	a.logNames(by, matchlog.Unname, forgotten)
	a.save()
	return forgotten, nil
}

// findNames returns at least one, or says why there is none.
func (a *agent) findNames(request api.NameRequest) ([]api.NamedClient, error) {
	servers, err := a.selectServers(request.Server)
	if err != nil {
		return nil, err
	}
	if request.Player != "" && !request.Addr.IsValid() {
		hasName := func(c api.NamedClient) bool { return strings.EqualFold(c.Name, request.Player) }
		if found := filter(namesOn(servers), hasName); len(found) > 0 {
			return found, checkOneAddress(request.Player, found)
		}
	}

	servers, addr, err := a.clientToName(request)
	if err != nil {
		return nil, err
	}
	found := filter(namesOn(servers), func(c api.NamedClient) bool { return overlap(c.Addr, addr) })
	if len(found) == 0 {
		return nil, api.BadRequest(addressText(addr) + " was not named by a command; `evenping name` lists those " +
			"who were. To change a [[player]] of the config file, edit it and run `evenping reload`")
	}
	return found, nil
}

func checkOneAddress(name string, clients []api.NamedClient) error {
	for _, c := range clients {
		if c.Addr != clients[0].Addr {
			return api.BadRequest(fmt.Sprintf("%q is the name of both %s and %s: give the address",
				name, addressText(clients[0].Addr), addressText(c.Addr)))
		}
	}
	return nil
}

// Names lists those that a referee has given.
func (a *agent) Names() []api.NamedClient { return namesOn(a.currentServers()) }

func namesOn(servers []*server) []api.NamedClient {
	clients := []api.NamedClient{}
	for _, s := range servers {
		clients = append(clients, s.namedClients()...)
	}
	return clients
}

func (a *agent) logNames(by control.Caller, action matchlog.Action, clients []api.NamedClient) {
	for _, c := range clients {
		a.log.Info().Str("by", string(by)).Str("server", c.Server).Stringer("addr", c.Addr).Str("player", c.Name).
			Str("team", c.Team).Bool("spectator", c.Spectator != nil && *c.Spectator).Msg(string(action))
		a.record(by, matchlog.Command{Action: action, Server: c.Server, Addr: c.Addr, Identity: c.Identity})
	}
}
