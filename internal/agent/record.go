package agent

import (
	"path/filepath"

	"evenping/internal/referee/matchlog"
)

// openMatchLog fails only for a path that the admin has chosen. Without any place for a log, it returns nil.
func openMatchLog(opts Options) (*matchlog.Log, error) {
	settings := opts.Host.MatchLog
	if settings.Path != "" {
		return openMatchLogAt(matchlog.Place{Path: settings.Path, MaxSize: settings.MaxSize}, opts)
	}
	return openFirstMatchLog(matchlog.DefaultPlaces(opts.Socket, settings.MaxSize), opts), nil
}

func openFirstMatchLog(places []matchlog.Place, opts Options) *matchlog.Log {
	for _, place := range places {
		log, err := openMatchLogAt(place, opts)
		if err == nil {
			return log
		}
		opts.Log.Warn().Err(err).Msg("matches cannot be recorded here; to choose a place, set path under [match_log]")
	}
	return nil
}

func openMatchLogAt(place matchlog.Place, opts Options) (*matchlog.Log, error) {
	path, err := filepath.Abs(place.Path) // `evenping report` is told the path, and runs in another directory
	if err != nil {
		return nil, err
	}
	return matchlog.Open(matchlog.Options{
		Path: path, MaxSize: place.MaxSize, Addresses: opts.Host.MatchLog.Addresses,
		Notify: func(err error) { opts.Log.Warn().Err(err).Msg("the match log has a gap") },
	})
}
