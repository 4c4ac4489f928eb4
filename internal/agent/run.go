package agent

import (
	"context"
	"errors"
	"os"

	"github.com/rs/zerolog"

	"evenping/internal/agent/state"
	"evenping/internal/config"
	"evenping/internal/discovery"
	"evenping/internal/referee/matchlog"
	"evenping/internal/roster"
	"evenping/loader"
)

// ErrRestart as the cause of the end of Run's context leaves the delays to the next agent.
var ErrRestart = errors.New("restart")

// HostError is a refusal of the host's settings, from before the agent has changed any delay.
type HostError struct{ error }

func (e HostError) Unwrap() error { return e.error }

// Options say how to run.
type Options struct {
	Host config.Host
	// Servers are those to start with.
	Servers discovery.List
	// ConfigErr, unless nil, is why Host and Servers are those of the last good config, and not of the file.
	ConfigErr error
	// Discovery lists them again, on request and for each signal on Reloads.
	Discovery discovery.Source
	Reloads   <-chan os.Signal
	// Hurry, once it has ended too, cuts the ramp down of a stop short.
	Hurry  context.Context
	Socket string
	// DryRun polls and decides, but leaves the kernel and the saved state alone.
	DryRun  bool
	Version string
	Log     zerolog.Logger
}

// Run is the agent. When ctx ends, it withdraws all delays and restores the host.
func Run(ctx context.Context, opts Options) error {
	// All that can be refused is refused before anything is changed or logged.
	if !opts.DryRun {
		if err := loader.Check(opts.Host.Interfaces); err != nil {
			return HostError{err}
		}
	}
	var endpoints endpoints
	defer endpoints.close()
	if err := endpoints.open(opts); err != nil {
		return HostError{err}
	}
	dp, err := openDatapath(opts)
	if err != nil {
		return HostError{err}
	}

	a := newAgent(opts, dp, func(s config.Server) roster.Console { return s.RconClient() })
	a.matchLog = endpoints.matchLog
	a.portErrors = endpoints.portErrors
	if !opts.DryRun {
		a.store.path = state.Path(opts.Socket)
		a.config.path = config.CopyPath(opts.Socket)
	}
	err = a.run(ctx, opts.Servers, opts.Reloads, func() func() { return endpoints.serve(a) })
	restart := errors.Is(context.Cause(ctx), ErrRestart)
	// Unless a match goes on, the start after a stop is a fresh one, and a mistake in the file should prevent it.
	if err == nil && !restart && !a.referee.HasMatches() {
		a.config.drop()
	}
	return errors.Join(err, a.exit(opts.Hurry, restart))
}

// exit ends the delays, or for a restart leaves them in the kernel if it can.
func (a *agent) exit(hurry context.Context, restart bool) error {
	if restart {
		whyNot := a.datapath.CanDetach()
		if whyNot == nil {
			a.matchLog.Command(matchlog.Command{Action: matchlog.Restart})
			a.log.Info().Msg("leaving the delays to the next agent")
			return a.datapath.Detach()
		}
		a.log.Warn().Msg("the delays cannot outlast this restart: " + whyNot.Error())
	}

	a.matchLog.Command(matchlog.Command{Action: matchlog.Stop})
	a.log.Info().Msg("withdrawing the delays")
	cancelLog := context.AfterFunc(hurry, func() { a.log.Warn().Msg("a second signal: ending the delays at once") })
	defer cancelLog()
	if err := a.datapath.Shutdown(hurry); err != nil {
		return err
	}
	a.log.Info().Msg("stopped")
	return nil
}

func openDatapath(opts Options) (datapath, error) {
	if opts.DryRun {
		names, err := loader.Interfaces(opts.Host.Interfaces)
		if len(opts.Host.Interfaces) == 0 {
			err = nil // watching a server needs no default route
		}
		return dryRun{names}, err
	}
	return loader.Open(loader.Options{
		Interfaces: opts.Host.Interfaces,
		Backend:    opts.Host.Backend,
		Notify:     func(message string) { opts.Log.Info().Msg(message) },
	})
}
