package page

import (
	"encoding/json"
	"math"
	"net/netip"
	"slices"
	"sync"

	"evenping/api"
)

const (
	// chartPoints is how many seconds the chart shows.
	chartPoints = 300
	// recentPoints are in each answer, so that a viewer who misses a poll need not load the whole chart again.
	recentPoints = 5
)

// snapshot is all that viewers can get in one second. It never changes, and its JSON is made at most once.
type snapshot struct {
	tick    int
	servers []*server
	list    func() []byte
	// lastID is the highest that a player has been given.
	lastID int
}

// server is a view, with its JSON and what the next snapshot needs to continue its chart.
type server struct {
	view
	configName    string
	recent, whole func() []byte
}

// playerKey survives a change of name or of port.
type playerKey struct {
	slot int
	addr netip.Addr
}

// next returns the snapshot of one second later.
func (s *snapshot) next(status api.Status) *snapshot {
	previous := make(map[string]view, len(s.servers))
	for _, server := range s.servers {
		previous[server.configName] = server.view
	}
	next := &snapshot{tick: s.tick + 1, lastID: s.lastID}
	next.list = sync.OnceValue(next.encodeList)

	for i, name := range publicNames(status.Servers) {
		configName := status.Servers[i].Name
		v := newView(name, status.Servers[i])
		next.continueChart(&v, previous[configName])
		next.servers = append(next.servers, &server{
			view:       v,
			configName: configName,
			recent:     sync.OnceValue(func() []byte { return encode(v.withRecentPoints()) }),
			whole:      sync.OnceValue(func() []byte { return encode(v) }),
		})
	}
	return next
}

// continueChart gives a view the series of the one before, each with one more point.
func (s *snapshot) continueChart(v *view, before view) {
	v.Tick = s.tick
	v.Targets = before.Targets.add(v.Target)
	for i := range v.Players {
		p := &v.Players[i]
		var earlier player
		if at := slices.IndexFunc(before.Players, func(other player) bool { return other.key == p.key }); at >= 0 {
			earlier = before.Players[at]
		} else {
			s.lastID++
			earlier.ID = s.lastID
			earlier.Colour = freeColour(slices.Concat(before.Players, v.Players))
		}
		p.ID = earlier.ID
		p.Colour = earlier.Colour
		p.Bases = earlier.Bases.add(p.Base)
		p.Results = earlier.Results.add(p.Result)
	}
}

func freeColour(players []player) int {
	colour := 1
	for slices.ContainsFunc(players, func(p player) bool { return p.Colour == colour }) {
		colour++
	}
	return colour
}

func (v view) withRecentPoints() view {
	v.Targets = v.Targets.last(recentPoints)
	v.Players = slices.Clone(v.Players)
	for i := range v.Players {
		p := &v.Players[i]
		p.Bases = p.Bases.last(recentPoints)
		p.Results = p.Results.last(recentPoints)
	}
	return v
}

// find returns the server of a public name, or nil. Without a name it is the first that has players, or else the first.
func (s *snapshot) find(name string) *server {
	for _, server := range s.servers {
		if server.Name == name || name == "" && len(server.Players) > 0 {
			return server
		}
	}
	if name == "" && len(s.servers) > 0 {
		return s.servers[0]
	}
	return nil
}

func (s *snapshot) encodeList() []byte {
	type entry struct {
		Name    string `json:"name"`
		Players int    `json:"players"`
	}
	entries := make([]entry, len(s.servers))
	for i, server := range s.servers {
		entries[i] = entry{server.Name, len(server.Players) + server.More}
	}
	return encode(entries)
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // these types have nothing that can fail
	return data
}

// series has a point for each second up to now, in tenths of a millisecond. -1 stands for none.
type series []int16

// add leaves the points of s as they are, since an older snapshot may still be read.
func (s series) add(value *api.Millis) series {
	point := int16(-1)
	if value != nil {
		point = int16(min(math.Round(float64(*value)*10), math.MaxInt16))
	}
	return append(s.last(chartPoints-1), point)
}

func (s series) last(n int) series { return s[max(0, len(s)-n):] }
