package referee

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/referee/matchlog"
)

// A server's names are written with each save.
const maxNames = 256

// Name changes all the selected servers, or none. It takes effect with the next cycle.
func (r *Referee) Name(by Caller, request api.NameRequest) ([]api.NamedClient, error) {
	change, err := checkIdentity(request.Identity)
	if err != nil {
		return nil, err
	}
	if err := r.store.Begin(); err != nil {
		return nil, err
	}
	defer r.store.End()
	servers, client, err := r.selectClient("a name", request.Server, request.Player, request.Addr)
	if err != nil {
		return nil, err
	}
	for _, s := range servers {
		if err := checkName(s, client.Addr, change); err != nil {
			return nil, err
		}
	}

	var named []api.NamedClient
	for _, s := range servers {
		rulings := s.Rulings().withName(s.Config(), client.Addr, change)
		s.SetRulings(rulings)
		named = append(named, rulings.named(client.Addr))
	}
	r.journal.names(by, matchlog.Name, named)
	r.store.Save()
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

func checkName(s Server, addr netip.AddrPort, change api.Identity) error {
	rulings := s.Rulings()
	_, known := rulings.findName(addr)
	switch {
	case !known && len(rulings.Names) >= maxNames:
		return api.BadRequest(fmt.Sprintf("%s: there can be at most %d names; "+
			"put regular players in the config file, as [[player]]", s.Config().Name, maxNames))
	case change.Team != "" && s.HasTeams():
		return api.BadRequest(s.Config().Name + ": the game tells the teams itself, so it takes no --team")
	}
	return nil
}

// Unname also finds a player who has left, by the name that they were given.
func (r *Referee) Unname(by Caller, request api.NameRequest) ([]api.NamedClient, error) {
	if err := r.store.Begin(); err != nil {
		return nil, err
	}
	defer r.store.End()
	servers, err := r.opts.Servers.named(request.Server)
	if err != nil {
		return nil, err
	}
	forgotten, err := findNames(servers, &r.matches, request)
	if err != nil {
		return nil, err
	}
	for _, s := range servers {
		rulings := s.Rulings()
		rulings.Names = without(rulings.Names, forgotten)
		s.SetRulings(rulings)
	}
	r.journal.names(by, matchlog.Unname, forgotten)
	r.store.Save()
	return forgotten, nil
}

// findNames returns at least one, or says why there is none.
func findNames(servers []Server, running *matches, request api.NameRequest) ([]api.NamedClient, error) {
	if err := checkClient("a name", request.Player, request.Addr); err != nil {
		return nil, err
	}
	addr := onTheWire(request.Addr)
	isMeant := func(c api.NamedClient) bool { return overlap(c.Addr, addr) }
	hasName := func(c api.NamedClient) bool { return strings.EqualFold(c.Name, request.Player) }
	hasMeant := func(s Server) bool { return slices.ContainsFunc(s.Rulings().Names, isMeant) }

	given := filter(namesOn(servers), hasName)
	switch {
	case request.Player == "":
	case len(given) > 0:
		if err := checkOneAddress(request.Player, given); err != nil {
			return nil, err
		}
		isMeant = hasName
		servers = filter(servers, hasMeant)
	default:
		client, err := findClient(servers, request.Player)
		if err != nil {
			return nil, err
		}
		addr = client.Addr
		servers = []Server{client.Server}
	}

	servers, err := running.spareFor(servers, hasMeant)
	if err != nil {
		return nil, err
	}
	found := filter(namesOn(servers), isMeant)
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
func (r *Referee) Names() []api.NamedClient { return namesOn(r.opts.Servers()) }

func namesOn(servers []Server) []api.NamedClient {
	clients := []api.NamedClient{}
	for _, s := range servers {
		clients = append(clients, s.Rulings().Names...)
	}
	return clients
}
