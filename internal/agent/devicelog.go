package agent

import (
	"time"

	"github.com/rs/zerolog"

	"evenping/loader"
)

// deviceLog logs the datapath's troubles when they begin and end, not every second.
type deviceLog struct {
	log zerolog.Logger
	// What was last logged.
	err      string
	devices  []loader.Device
	missedAt time.Time
}

func (l *deviceLog) attached(devices []loader.Device) {
	l.devices = make([]loader.Device, len(devices))
	for _, device := range devices {
		event := l.log.Info().Str("device", device.Name).Str("backend", string(device.Backend))
		if device.Why != "" {
			event.Str("why", device.Why)
		}
		event.Msg("attached")
	}
}

func (l *deviceLog) maintained(err error) {
	if err != nil && err.Error() != l.err {
		l.log.Error().Err(err).Msg("maintaining the datapath")
	}
	l.err = errorText(err)
}

func (l *deviceLog) changes(devices []loader.Device) {
	for i, now := range devices {
		log := l.log.With().Str("device", now.Name).Logger()
		last := &l.devices[i]

		switch now.Fault {
		case last.Fault:
		case "":
			log.Info().Msg("packets are held again")
		default:
			log.Warn().Msg("delays are not applied, and will not be raised: " + now.Fault)
		}
		last.Fault = now.Fault

		if now.Warning != last.Warning && now.Warning != "" {
			log.Warn().Msg(now.Warning)
		}
		last.Warning = now.Warning

		if missedPackets(now) > missedPackets(*last) && time.Since(l.missedAt) > time.Minute {
			log.Warn().Uint64("shortened", now.Shortened).Uint64("unheld", now.Unheld).Uint64("dropped", now.Dropped).
				Msg("some packets did not get their delay")
			*last = now
			l.missedAt = time.Now()
		}
	}
}

func missedPackets(d loader.Device) uint64 { return d.Shortened + d.Unheld + d.Dropped }
