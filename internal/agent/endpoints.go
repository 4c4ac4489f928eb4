package agent

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"evenping/internal/control"
	"evenping/internal/matchlog"
	"evenping/internal/metrics"
)

// endpoints are how the agent is seen and controlled. Any of them can be nil.
type endpoints struct {
	socket, metrics net.Listener
	matchLog        *matchlog.Log
}

// open leaves what it has opened to close, also after an error.
func (e *endpoints) open(opts Options) (err error) {
	e.socket, err = control.Listen(opts.Socket, opts.Host.SocketGroup)
	if opts.DryRun {
		if err != nil {
			opts.Log.Warn().Err(err).Msg("this dry run has no control socket")
		}
		return nil // it must not get in the way of a real agent with the same file
	}
	if err != nil {
		return err
	}

	if opts.Host.Metrics != "" {
		e.metrics, err = net.Listen("tcp", opts.Host.Metrics)
		// Any local user can take a port, and must not keep a match unequal by that.
		if errors.Is(err, syscall.EADDRINUSE) {
			opts.Log.Error().Err(err).Msg("there are no metrics: free their port, and restart the agent")
		} else if err != nil {
			return fmt.Errorf("serving the metrics: %w", err)
		}
	}

	log := opts.Host.MatchLog
	if log.Path == "" {
		return nil
	}
	e.matchLog, err = matchlog.Open(matchlog.Options{
		Path: log.Path, MaxSize: log.MaxSize, Addresses: log.Addresses,
		Notify: func(err error) { opts.Log.Warn().Err(err).Msg("the match log has a gap") },
	})
	return err
}

func (e *endpoints) serve(a *agent) (stop func()) {
	var stops []func()
	if e.socket != nil {
		stops = append(stops, control.Serve(e.socket, a))
	}
	if e.metrics != nil {
		stops = append(stops, metrics.Serve(e.metrics, a.Status))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func (e *endpoints) close() {
	for _, listener := range []net.Listener{e.socket, e.metrics} {
		if listener != nil {
			listener.Close()
		}
	}
	e.matchLog.Close()
}
