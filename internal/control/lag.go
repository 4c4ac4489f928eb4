package control

import (
	"math"
	"net/netip"

	"evenping/api"
	"evenping/loader"
)

// CheckLag says why a request cannot set a lag. The command line and the agent both ask.
func CheckLag(r api.LagRequest) error {
	if err := CheckClient("a lag", r.Player, r.Addr); err != nil {
		return err
	}
	switch {
	case r.Server != "" && r.Port != 0 || r.AllTraffic && r.Scope != api.Scope{AllTraffic: true}:
		return api.BadRequest("give only one of --server, --port and --all-traffic")
	case r.Player == "" && r.Addr.Port() == 0 && r.Scope == api.Scope{}:
		return api.BadRequest("an address without a port could be your own ssh: add --server, --port or --all-traffic")
	case r.Delay < 0 || r.Delay > api.ToMillis(loader.MaxDelay):
		return api.BadRequest("a lag must be between 0 and " + loader.MaxDelay.String())
	case r.For < 0 || r.For > api.ToMillis(math.MaxInt64/2):
		return api.BadRequest("a lag cannot last for that time")
	}
	return nil
}

// CheckClient says why a name or slot and an address do not select one client for some purpose, such as "a lag".
func CheckClient(purpose, player string, client netip.AddrPort) error {
	addr := client.Addr().Unmap()
	switch {
	case player != "" && addr.IsValid():
		return api.BadRequest("give only one of player and addr")
	case player == "" && (!addr.IsValid() || addr.IsUnspecified() || addr.IsMulticast()):
		return api.BadRequest(purpose + " needs the address of one client, or a player's name or slot")
	}
	return nil
}
