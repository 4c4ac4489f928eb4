// Package agent runs the cycle that joins the rosters, the balancer and the datapath.
package agent

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/discovery"
	"evenping/internal/discovery/docker"
	"evenping/internal/measure"
	"evenping/internal/measure/echo"
	"evenping/internal/referee"
	"evenping/internal/referee/matchlog"
	"evenping/internal/roster"
	"evenping/internal/view/events"
	"evenping/loader"
)

const (
	cycleInterval = time.Second
	// An agent that misses its cycles for this long should be replaced, before the kernel ends the delays.
	longestCycleGap = 4 * time.Second
)

// datapath is loader.Datapath, or a stand-in for a dry run.
type datapath interface {
	SetGames(map[loader.Source]loader.Format) error
	SetDelays(loader.Source, []loader.Delay) error
	SetNewcomers(loader.Source, loader.Newcomers) error
	Delays(loader.Source) map[netip.AddrPort]time.Duration
	SetLags(map[loader.Lag]time.Duration) error
	measure.Kernel
	WhyUnseen(netip.Addr) string
	Devices() []loader.Device
	Maintain() error
	CanDetach() error
	Detach() error
	Shutdown(context.Context) error
}

type agent struct {
	log       zerolog.Logger
	version   string
	discovery discovery.Source
	origins   config.Discovery
	connect   func(config.Server) roster.Console
	datapath  datapath
	measuring *measure.Hub
	systemd   systemd
	matchLog  *matchlog.Log // nil in a dry run, or if it has no place
	recordAll bool          // also the servers without a match
	referee   *referee.Referee
	store     store
	refusals  *roster.Refusals
	events    events.Hub
	lastCycle atomic.Pointer[time.Time]

	portErrors []string // set before the agent runs

	// configCopyPath is empty if no copy is kept. startedWith has the host's settings that are in force.
	configCopyPath string
	startedWith    config.Copy

	// Only the cycle uses these.
	deviceLog deviceLog
	buffers   cycleBuffers

	// ctx ends the work that goes on in the background.
	ctx        context.Context
	background sync.WaitGroup

	// These change only within a command: see store.
	schedule      *roster.Schedule
	configCopyErr error
	// The servers are made of these two.
	file       discovery.List
	containers discovery.Containers

	mu        sync.RWMutex
	servers   []*server
	configErr error
	// What the status says of containers.
	refused         []api.RefusedContainer
	discoveryErrors map[discovery.Origin]string
	lastFeed        time.Time
}

func newAgent(opts Options, dp datapath, connect func(config.Server) roster.Console) *agent {
	return &agent{
		log:       opts.Log,
		version:   opts.Version,
		discovery: opts.Discovery,
		origins:   opts.Host.Discovery,
		configErr: opts.ConfigErr,
		recordAll: opts.Host.MatchLog.Path != "",
		connect:   connect,
		datapath:  dp,
		measuring: measure.NewHub(dp, echo.NewPinger()),
		deviceLog: deviceLog{log: opts.Log},
		schedule:  roster.NewSchedule(),

		discoveryErrors: map[discovery.Origin]string{},
		lastFeed:        time.Now(),
	}
}

// run equalizes until ctx ends. It calls serve once it is ready for commands,
// and what serve returns when it no longer is.
func (a *agent) run(ctx context.Context, first discovery.List, reloads <-chan os.Signal, serve func() func()) error {
	ctx, cancel := context.WithCancel(ctx)
	a.ctx = ctx
	a.store.log = a.log
	a.store.collect = a.state
	a.referee = referee.New(referee.Options{
		Servers:   a.refereedServers,
		Store:     &a.store,
		Datapath:  a.datapath,
		Warnings:  a.configWarnings,
		Stopping:  ctx.Done(),
		Log:       a.log,
		Publish:   a.events.Publish,
		MatchLog:  a.matchLog,
		RecordAll: a.recordAll,
	})
	defer a.finish()
	defer cancel()

	if err := a.start(first); err != nil {
		return err
	}
	stopServing := serve()
	defer stopServing()
	a.background.Go(a.keepSaving)
	a.background.Go(func() { a.measuring.Run(ctx) })
	a.background.Go(func() { a.reloadOn(reloads) })
	if socket := a.origins.DockerSocket; socket != "" {
		a.background.Go(func() { docker.Watch(ctx, socket, a.takeDockerReport) })
	}
	a.systemd.ready()
	defer a.systemd.stopping()

	ticker := time.NewTicker(cycleInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			a.cycle()
		}
	}
}

// start applies the first list of servers, with what the agent before has saved.
func (a *agent) start(first discovery.List) error {
	saved := a.store.load()
	a.refusals = roster.NewRefusals(saved.Refusals)
	all, containers := a.savedContainers(saved).Admit(first)
	if err := a.referee.RestoreLags(saved.Saved, all.Servers); err != nil {
		a.store.keepAside(saved, err)
	}
	result, err := a.applyServers(first, containers, saved)
	if err != nil {
		return err
	}

	a.startedWith = first.Copy
	a.keepConfig()
	if a.configErr != nil {
		a.log.Error().Err(a.configErr).Msg("the config file is refused, and the agent runs on the last good one: " +
			"fix the file and run `evenping reload`, or the agent will not start after a reboot")
	}
	a.systemd.configStatus(a.configErr)

	a.deviceLog.attached(a.datapath.Devices())
	a.warn(result.Warnings)
	if len(first.Servers) == 0 && !a.origins.On() {
		a.log.Info().Msg("no server is configured: manual lag only")
	}
	if lags := len(a.referee.Saved().Lags); lags+len(saved.Controls)+len(saved.Exemptions) > 0 {
		a.log.Warn().Int("lags", lags).Int("servers", len(saved.Controls)).Int("exemptions", len(saved.Exemptions)).
			Msg("exemptions, manual lags, locks and pauses from before the restart are in force")
	}
	a.matchLog.Command(matchlog.Command{Action: matchlog.Start})
	a.referee.RestoreMatches(saved.Saved)
	return nil
}

// finish waits for a command that is under way, refuses later ones, and waits for the background work.
func (a *agent) finish() {
	_ = a.store.Begin() // only this function makes it fail
	a.store.stopping = true
	if len(a.currentServers()) > 0 { // or the start may have failed, and the file is still of use
		a.store.Save()
	}
	a.store.End()
	a.background.Wait()
}

// cycle runs once a second. It waits for no server, client or disk.
func (a *agent) cycle() {
	a.deviceLog.maintained(errors.Join(a.datapath.Maintain(), a.measuring.Err()))
	devices := a.datapath.Devices()
	a.deviceLog.changes(devices)
	faulty := slices.ContainsFunc(devices, func(d loader.Device) bool { return d.Fault != "" })

	a.mu.RLock()
	for _, s := range a.servers {
		s.cycle(&a.buffers, faulty)
	}
	a.mu.RUnlock()

	a.referee.Cycle(a.unjudgedStatus)
	a.events.PublishChanges(a.Status)
	a.systemd.alive()
	a.lastCycle.Store(new(time.Now()))
}

// healthy reports whether the cycle runs. It takes no lock, so it answers also when the agent hangs.
func (a *agent) healthy() bool {
	last := a.lastCycle.Load()
	return last != nil && time.Since(*last) < longestCycleGap
}

func (a *agent) currentServers() []*server {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.servers
}

func (a *agent) refereedServers() (servers []referee.Server) {
	for _, s := range a.currentServers() {
		servers = append(servers, s)
	}
	return servers
}

func (a *agent) warn(warnings []string) {
	for _, warning := range warnings {
		a.log.Warn().Msg(warning)
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
