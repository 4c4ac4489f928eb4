package measure

import (
	"cmp"
	"math/rand/v2"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"evenping/balancer"
	"evenping/loader"
)

// steps is a figure over time: pairs of a second, and the value from then on.
type steps []float64

func (s steps) at(second int) (value float64) {
	for i := 0; i < len(s) && s[i] <= float64(second); i += 2 {
		value = s[i+1]
	}
	return value
}

// simClient has packets a second, and a delay in milliseconds. It is listed from its first packets on.
type simClient struct {
	sent, received, delay steps
	exempt                bool
}

// watchClients returns the first and the last second in which a client has fewer packets, or zeros.
// Each count is off by up to a tenth.
func watchClients(seed uint64, clients []simClient) (first, last int) {
	random := rand.New(rand.NewPCG(seed, 0))
	noisy := func(rate float64) float64 { return rate*(0.9+0.2*random.Float64()) + 0.5 }
	m := NewHub(nil, nil).NewMeter(Options{Game: loader.Source{Protocol: loader.UDP}})
	flows := make([]loader.Flow, len(clients))
	for second := range 200 {
		time.Sleep(time.Second)
		var players []Watched
		for i, c := range clients {
			if float64(second) < c.sent[0] {
				continue
			}
			flow := &flows[i]
			flow.Client = netip.AddrPortFrom(ann.Addr(), uint16(1+i))
			flow.Packets += uint64(noisy(c.sent.at(second)))
			flow.Numbered = uint16(noisy(c.received.at(second)))
			flow.Stamped = time.Duration(c.delay.at(second)) * ms
			watched := Watched{Flow: flow}
			if c.exempt {
				watched.Reason = balancer.Exempt
			}
			players = append(players, watched)
		}
		m.WatchRates(players)
		for i := range flows {
			if _, fallen := m.Fall(&flows[i]); fallen {
				first = cmp.Or(first, second)
				last = second
			}
		}
	}
	return first, last
}

func TestOnlyALastingFallAfterARiseIsFewerPackets(t *testing.T) {
	var (
		steady = steps{0, 60}
		halved = steps{0, 60, 81, 28}
		rise   = steps{80, 30}
		other  = simClient{sent: steady, received: steady}
		ramp   steps
	)
	for i := range 60 {
		ramp = append(ramp, float64(70+i), float64(i))
	}
	for name, c := range map[string]struct {
		clients []simClient
		// The reason is to be shown from about then, until about then.
		from, until int
	}{
		"halved for good":    {[]simClient{{sent: halved, delay: rise}, other}, 89, 199},
		"only from a client": {[]simClient{{sent: steady, received: halved, delay: rise}, other}, 89, 199},
		"back after a while": {[]simClient{{sent: steps{0, 35, 81, 4, 130, 35}, delay: rise}, other}, 89, 131},
		"the delay ends":     {[]simClient{{sent: halved, delay: steps{80, 30, 120, 0}}, other}, 89, 119},
		"under a slow ramp":  {[]simClient{{sent: steps{0, 60, 100, 2}, delay: ramp}, other}, 107, 199},
		"just after a start": {[]simClient{{sent: steps{0, 60, 3, 28}, delay: steps{1, 30}}, other}, 11, 199},
		"a slower player joins, and loads": {
			[]simClient{{sent: halved, delay: rise}, {sent: steps{75, 300, 84, 60}}}, 89, 199,
		},
		"still down after a map change": {
			[]simClient{{sent: steps{0, 60, 81, 28, 120, 2, 130, 28}, delay: rise}, {sent: steps{0, 60, 120, 2, 130, 60}}},
			89, 199,
		},

		"no fall":           {clients: []simClient{{sent: steady, received: steady, delay: rise}, other}},
		"a small fall":      {clients: []simClient{{sent: steps{0, 60, 81, 52}, delay: rise}, other}},
		"a short fall":      {clients: []simClient{{sent: steps{0, 60, 81, 5, 85, 60}, delay: rise}, other}},
		"a quiet phase":     {clients: []simClient{{sent: steps{0, 20, 81, 10}, delay: rise}, {sent: halved}}},
		"a mild one":        {clients: []simClient{{sent: steps{0, 60, 81, 45}, delay: rise}, {sent: steps{0, 60, 81, 45}}}},
		"a later death":     {clients: []simClient{{sent: steps{0, 60, 95, 20}, delay: rise}, other}},
		"an earlier one":    {clients: []simClient{{sent: steps{0, 60, 77, 20}, delay: rise}, other}},
		"a falling delay":   {clients: []simClient{{sent: halved, delay: steps{0, 60, 80, 30}}, other}},
		"an exempt player":  {clients: []simClient{{sent: halved, delay: rise, exempt: true}, other}},
		"a player who left": {clients: []simClient{{sent: steady, received: steps{0, 60, 81, 0}, delay: rise}, other}},
		"everyone delayed":  {clients: []simClient{{sent: halved, delay: rise}, {sent: halved, delay: rise}}},
		"a loading burst":   {clients: []simClient{{sent: steps{0, 300, 12, 20}, delay: steps{8, 30}}, other}},
		"a newcomer's":      {clients: []simClient{other, {sent: steps{50, 300, 62, 20}, delay: steps{58, 30}}}},
		"two newcomers, of whom the slower loads longer": {
			clients: []simClient{{sent: steps{50, 300, 62, 60}, delay: steps{58, 30}}, {sent: steps{50, 300, 90, 60}}},
		},
		"a map that loads slowly": {
			clients: []simClient{{sent: steps{0, 60, 81, 2, 110, 60}, delay: rise}, {sent: steps{0, 60, 81, 2, 84, 60}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				near := func(got, want int) bool { return got >= want-2 && got <= want+2 }
				for seed := range uint64(20) {
					first, last := watchClients(seed, c.clients)
					if !near(first, c.from) || !near(last, c.until) {
						t.Fatalf("seed %d: from second %d to %d, want %d to %d", seed, first, last, c.from, c.until)
					}
				}
			})
		})
	}
}
