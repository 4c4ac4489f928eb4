package agent

import "github.com/coreos/go-systemd/v22/daemon"

// systemd tells the service manager how the agent is doing. Without one it does nothing.
type systemd struct{}

func (systemd) notify(state string) {
	_, _ = daemon.SdNotify(false, state) // if systemd cannot hear us, its watchdog will act
}

func (s systemd) ready()    { s.notify(daemon.SdNotifyReady) }
func (s systemd) alive()    { s.notify(daemon.SdNotifyWatchdog) }
func (s systemd) stopping() { s.notify(daemon.SdNotifyStopping) }

func (s systemd) reloading() {
	s.notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
}

// configStatus sets the line that `systemctl status` shows.
func (s systemd) configStatus(refused error) {
	if refused == nil {
		s.notify("STATUS=")
		return
	}
	s.notify("STATUS=The config file is refused, and the last good one is in use: see `evenping status`")
}
