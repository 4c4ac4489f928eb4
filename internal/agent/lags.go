package agent

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/control"
	"evenping/loader"
)

// lags are the manual delays.
type lags struct {
	datapath datapath

	mu      sync.Mutex
	sources map[string]loader.Source // by server name
	active  []api.Lag                // in the order of their addresses
}

func newLags(dp datapath) *lags { return &lags{datapath: dp} }

// restore takes effect with the next follow.
func (l *lags) restore(saved []api.Lag) {
	l.active = slices.DeleteFunc(saved, func(lag api.Lag) bool {
		return expired(lag) || control.CheckLag(api.LagRequest{Addr: lag.Addr, Scope: lag.Scope, Delay: lag.Delay}) != nil
	})
}

// follow keeps a server's lags with it when its port changes, and ends them when it goes.
func (l *lags) follow(servers []config.Server) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sources = map[string]loader.Source{}
	for _, s := range servers {
		l.sources[s.Name] = s.Packets()
	}
	l.active = slices.DeleteFunc(l.active, func(lag api.Lag) bool { return l.checkScope(lag.Scope) != nil })
	return l.apply(l.active)
}

// set replaces the lag of the same client and scope. A delay of 0 clears it.
func (l *lags) set(lag api.Lag) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.checkScope(lag.Scope); err != nil {
		return err
	}
	next := slices.DeleteFunc(slices.Clone(l.active), func(old api.Lag) bool { return l.packets(old) == l.packets(lag) })
	if lag.Delay > 0 {
		next = append(next, lag)
	}
	slices.SortStableFunc(next, func(a, b api.Lag) int {
		return cmp.Or(a.Addr.Compare(b.Addr), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Server, b.Server))
	})
	return l.apply(next)
}

// clearRequested clears what matches the parts of the request that are given.
func (l *lags) clearRequested(request api.LagRequest) ([]api.Lag, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.checkScope(request.Scope); err != nil {
		return nil, err
	}
	want := l.packets(api.Lag{Addr: plain(request.Addr), Scope: request.Scope})
	return l.clear(func(lag api.Lag) bool {
		return (!want.To.IsValid() || want.To.Addr() == lag.Addr.Addr()) &&
			(want.To.Port() == 0 || want.To.Port() == lag.Addr.Port()) &&
			(request.Scope == api.Scope{} || want.From == l.packets(lag).From)
	})
}

func (l *lags) clearExpired() ([]api.Lag, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clear(expired)
}

func (l *lags) clear(matches func(api.Lag) bool) ([]api.Lag, error) {
	cleared := slices.DeleteFunc(append([]api.Lag{}, l.active...), func(lag api.Lag) bool { return !matches(lag) })
	if len(cleared) == 0 {
		return cleared, nil
	}
	return cleared, l.apply(slices.DeleteFunc(slices.Clone(l.active), matches))
}

// apply puts the old lags back if the kernel does not take the new ones.
func (l *lags) apply(next []api.Lag) error {
	write := func(lags []api.Lag) error {
		delays := make(map[loader.Lag]time.Duration, len(lags))
		for _, lag := range lags {
			delays[l.packets(lag)] = lag.Delay.Duration()
		}
		return l.datapath.SetLags(delays)
	}
	if err := write(next); err != nil {
		return errors.Join(err, write(l.active))
	}
	l.active = next
	return nil
}

func (l *lags) checkScope(scope api.Scope) error {
	if _, known := l.sources[scope.Server]; scope.Server != "" && !known {
		return noSuchServer(scope.Server, slices.Collect(maps.Keys(l.sources)))
	}
	return nil
}

func (l *lags) packets(lag api.Lag) loader.Lag {
	return loader.Lag{From: cmp.Or(l.sources[lag.Server], loader.Source{Port: lag.Port}), To: lag.Addr}
}

func (l *lags) list() []api.Lag {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := append([]api.Lag{}, l.active...)
	for i := range list {
		lag, packets := &list[i], l.packets(list[i])
		lag.Packets, lag.Stamped = 0, 0
		for _, flow := range l.datapath.AppendFlows(nil, packets.From, packets.To) {
			if lag.Packets += flow.Packets; active(flow) {
				lag.Stamped = max(lag.Stamped, api.ToMillis(flow.Stamped))
			}
		}
	}
	return list
}

func expired(lag api.Lag) bool { return !lag.Until.IsZero() && time.Until(lag.Until) <= 0 }

// plain is an address as the kernel sees it.
func plain(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap().WithZone(""), addr.Port())
}
