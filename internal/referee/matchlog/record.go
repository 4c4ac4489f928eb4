package matchlog

import (
	"cmp"
	"time"

	"evenping/api"
)

// Version is the format's. Fields and kinds of record may be added within a version, but none may change
// its meaning. That is why these types are not the socket's.
const Version = 1

// Record is one line. It has one of the pointers, and can be understood without any other line.
type Record struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`

	Sample  *Sample        `json:"sample,omitempty"`
	Command *CommandRecord `json:"command,omitempty"`
	Device  *Device        `json:"device,omitempty"`
	Agent   *Agent         `json:"agent,omitempty"`
	Gap     *Gap           `json:"gap,omitempty"`
}

// sampleEvery is the longest time between two samples of a server that has players.
const sampleEvery = 5 * time.Second

// LongestStep is the longest time for which a sample holds. After that, the agent was away.
const LongestStep = sampleEvery + 2*time.Second

// Sample is a server's state, with what was measured and decided for each player.
type Sample struct {
	Server  string     `json:"server"`
	State   string     `json:"state"`
	Error   string     `json:"error,omitempty"`
	Policy  string     `json:"policy"`
	Paused  bool       `json:"paused,omitempty"`
	Locked  bool       `json:"locked,omitempty"`
	Target  api.Millis `json:"target_ms"`
	Players []Player   `json:"players"`
	// Lags are the manual lags on these players' addresses.
	Lags []Lag  `json:"lags,omitempty"`
	Map  string `json:"map,omitempty"`
	// Match is the name of the match that is running.
	Match string `json:"match,omitempty"`
}

// Client is an address, or the alias that masks it. Port 0 is any port.
type Client struct {
	Addr string `json:"addr,omitempty"`
	Port uint16 `json:"port,omitempty"`
}

// Covers reports whether a lag on c can reach a player.
func (c Client) Covers(player Client) bool {
	return c.Addr != "" && c.Addr == player.Addr && (c.Port == 0 || c.Port == player.Port)
}

// Player is as api.Player.
type Player struct {
	Slot int    `json:"slot"`
	Name string `json:"name"`
	Client
	Team     string      `json:"team,omitempty"`
	Base     *api.Millis `json:"base_ms,omitempty"`
	Added    api.Millis  `json:"added_ms"`
	Stamped  api.Millis  `json:"stamped_ms"`
	Reported *api.Millis `json:"reported_ms,omitempty"`
	Source   string      `json:"source,omitempty"`
	Reason   string      `json:"reason"`
	Note     string      `json:"note,omitempty"`
	Recent   *api.Millis `json:"recent_ms,omitempty"`
	Loading  bool        `json:"loading,omitempty"`

	Uncertainty api.Millis  `json:"uncertainty_ms,omitempty"`
	Varying     bool        `json:"varying,omitempty"`
	Jitter      *api.Millis `json:"jitter_ms,omitempty"`
	Loss        *float64    `json:"loss_percent,omitempty"`
}

// OwnRTT is the latest that is known of a measured player's round trip without any delay.
func (p Player) OwnRTT() api.Millis { return *cmp.Or(p.Recent, p.Base) }

// Lag is a manual delay in force.
type Lag struct {
	Client
	// FromPort narrows it to one local port, which need not be the game's.
	FromPort uint16     `json:"from_port,omitempty"`
	Delay    api.Millis `json:"delay_ms"`
}

// CommandRecord is a Command as it is written.
type CommandRecord struct {
	By     string `json:"by,omitempty"`
	Action Action `json:"action"`
	Server string `json:"server,omitempty"`
	Client
	Value api.Millis `json:"value_ms,omitempty"`
	For   api.Millis `json:"for_ms,omitempty"`
	// Identity is set for Name and Unname.
	Identity api.Identity `json:"identity,omitzero"`
	// Match is set for MatchStart and MatchEnd.
	Match *api.MatchRecord `json:"match,omitempty"`
}

// Device is written when any of it changes. The counters are totals.
type Device struct {
	Name      string `json:"name"`
	Backend   string `json:"backend"`
	Fault     string `json:"fault,omitempty"`
	Warning   string `json:"warning,omitempty"`
	Repairs   uint64 `json:"repairs,omitempty"`
	Shortened uint64 `json:"shortened,omitempty"`
	Unheld    uint64 `json:"unheld,omitempty"`
	Dropped   uint64 `json:"dropped,omitempty"`
}

// Agent is written when any of it changes.
type Agent struct {
	Version     string `json:"version"`
	ConfigError string `json:"config_error,omitempty"`
}

// Gap says that records are missing, from a time until its own.
type Gap struct {
	From time.Time `json:"from"`
	Why  string    `json:"why"`
	// Commands counts those that are missing. Most are kept, and written late.
	Commands int `json:"commands,omitempty"`
}
