package server

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"evenping/balancer"
	"evenping/internal/roster"
	"evenping/loader"
)

// delayWriter gives the balancer's decisions to the kernel.
type delayWriter struct {
	*parts
	// unlistedSince says since when packets go to addresses that players have left from.
	unlistedSince map[netip.Addr]time.Time
}

func (w *delayWriter) write(b *Buffers, plan balancer.Plan) error {
	b.delays = w.appendDelays(b.delays[:0], plan.Decisions)
	b.delays = w.appendReserved(b.delays, plan.Reserved)
	return errors.Join(
		w.datapath.SetDelays(w.config.Packets(), b.delays),
		w.datapath.SetNewcomers(w.config.Packets(), w.newcomers(plan.Newcomers)),
	)
}

// appendDelays gives a shared address its players' smallest delay, and each of their flows its own.
func (w *delayWriter) appendDelays(delays []loader.Delay, decisions []balancer.Decision) []loader.Delay {
	for i, decision := range decisions {
		p := &w.roster.Players[i]
		delay := w.delayOf(p, decision)
		if p.Sharing > 1 && p.Flow.Client.IsValid() && p.Flow.Client != p.Addr {
			delays = append(delays, loader.Delay{Client: p.Addr, Added: decision.Added})
			delay.Client = p.Flow.Client
		}
		delays = append(delays, delay)
	}
	return delays
}

func (w *delayWriter) delayOf(p *roster.Player, d balancer.Decision) loader.Delay {
	tracked := w.meter.Tracked(p.Addr, p.Flow)
	return loader.Delay{
		Client:  p.Addr,
		Added:   d.Added,
		Move:    loader.Move{Shift: d.Move.Shift, For: d.Move.For, From: loader.Selector(tracked.Selector)},
		Limited: d.Limited,
		Limit:   d.Limit,
		StepUp:  tracked.Rise.AfterSpike,
	}
}

// newcomers has a target only where the kernel can tell a game's packets from its answers to queries.
func (w *delayWriter) newcomers(target time.Duration) loader.Newcomers {
	n := loader.Newcomers{Learn: w.fromTraffic || learnsUnlisted(w.parts)}
	switch {
	case w.roster.Expired():
	case w.config.Format == loader.Sampled:
		if selector, known := w.meter.NewcomerSelector(); known {
			n.Target = target
			n.Game = selector
		}
	case n.Learn:
		n.Target = target
	}
	return n
}

// appendReserved lets a player who comes back have their delay from the first packet on, whatever its port.
// If packets go on and nobody is listed, the roster has lost a player. Nobody measures them, so their delay ends.
func (w *delayWriter) appendReserved(delays []loader.Delay, reserved []balancer.Reservation) []loader.Delay {
	before := w.unlistedSince
	w.unlistedSince = nil
	for _, r := range reserved {
		anyPort := netip.AddrPortFrom(r.Addr, 0)
		since, known := before[r.Addr]
		if !known {
			since = time.Now()
		}
		lost := time.Since(since) >= roster.SilenceLimit
		if !lost {
			delays = append(delays, loader.Delay{Client: anyPort, Added: r.Added})
		}
		// Without a delay, the kernel may no longer see the packets.
		if lost || w.sendsTo(anyPort) {
			if w.unlistedSince == nil {
				w.unlistedSince = map[netip.Addr]time.Time{}
			}
			w.unlistedSince[r.Addr] = since
		}
	}
	return delays
}

func (w *delayWriter) sendsTo(client netip.AddrPort) bool {
	flows := w.datapath.AppendFlows(nil, w.config.Packets(), client)
	return slices.ContainsFunc(flows, func(flow loader.Flow) bool { return flow.Active() })
}
