package control

import (
	"math"

	"evenping/api"
	"evenping/loader"
)

// CheckLag says why a request cannot set a lag. The command line and the agent both ask.
func CheckLag(r api.LagRequest) error {
	addr := r.Addr.Addr().Unmap()
	switch {
	case !addr.IsValid() || addr.IsUnspecified() || addr.IsMulticast():
		return api.BadRequest("a lag needs the address of one client")
	case r.Server != "" && r.Port != 0 || r.AllTraffic && r.Scope != api.Scope{AllTraffic: true}:
		return api.BadRequest("give only one of --server, --port and --all-traffic")
	case r.Addr.Port() == 0 && r.Scope == api.Scope{}:
		return api.BadRequest("an address without a port could be your own ssh: add --server, --port or --all-traffic")
	case r.Delay < 0 || r.Delay > api.ToMillis(loader.MaxDelay):
		return api.BadRequest("a lag must be between 0 and " + loader.MaxDelay.String())
	case r.For < 0 || r.For > api.ToMillis(math.MaxInt64/2):
		return api.BadRequest("a lag cannot last for that time")
	}
	return nil
}
