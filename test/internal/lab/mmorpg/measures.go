package mmorpg

import "slices"

// outcome is a trial's rows, the nearest players' first.
type outcome []row

func (o outcome) near() row { return o[0] }
func (o outcome) far() row  { return o[len(o)-1] }

func (o outcome) each(of func(row) figure) []figure {
	values := make([]figure, len(o))
	for i, r := range o {
		values[i] = of(r)
	}
	return values
}

func (o outcome) sum(of func(row) figure) (total figure) {
	for _, value := range o.each(of) {
		total += value
	}
	return total
}

func (o outcome) lowest() figure  { return slices.Min(o.each(func(r row) figure { return r.Lowest })) }
func (o outcome) highest() figure { return slices.Max(o.each(func(r row) figure { return r.Highest })) }

// measure is a column of a study's table.
type measure struct {
	heading  string
	decimals int
	of       func(outcome) figure
	// paper has the paper's figures, by the condition's name.
	paper map[string]figure
}

// published returns a copy of the measure that has the paper's figures.
func (m measure) published(figures map[string]figure) measure {
	m.paper = figures
	return m
}

func column(heading string, decimals int, of func(outcome) figure) measure {
	return measure{heading: heading, decimals: decimals, of: of}
}

var (
	nearRoundTrip = column("round trip, ms", 1, func(o outcome) figure { return o.near().RoundTrip })
	smoothed      = column("smoothed RTT, ms", 1, func(o outcome) figure { return o.near().Smoothed })
	variation     = column("RTT variation, ms", 1, func(o outcome) figure { return o.near().Variation })
	bulkDown      = column("a transfer down, kbit/s", 0, func(o outcome) figure { return o.near().BulkDown })
	bulkUp        = column("a transfer up, kbit/s", 0, func(o outcome) figure { return o.near().BulkUp })
	udpLoss       = column("UDP lost, %", 2, func(o outcome) figure { return o.near().UDPLoss })

	farExtra = column("far less near: smoothed RTT, ms", 1, func(o outcome) figure {
		return o.far().Smoothed - o.near().Smoothed
	})
	farExtraRoundTrip = column("far less near: round trip, ms", 1, func(o outcome) figure {
		return o.far().RoundTrip - o.near().RoundTrip
	})
	farVariation = column("far less near: RTT variation, ms", 1, func(o outcome) figure {
		return o.far().Variation - o.near().Variation
	})
	farDelivered  = column("far: delivered, %", 1, func(o outcome) figure { return delivered.of(outcome{o.far()}) })
	nearDelivered = column("near: delivered, %", 1, func(o outcome) figure { return delivered.of(outcome{o.near()}) })

	spread  = column("spread, ms", 2, func(o outcome) figure { return o.highest() - o.lowest() })
	highest = column("highest round trip, ms", 1, outcome.highest)

	throughput = column("game, Mbit/s", 2, func(o outcome) figure {
		return o.sum(func(r row) figure { return r.Delivered * figure(r.Players) / 1000 })
	})
	delivered = column("delivered, %", 1, func(o outcome) figure {
		read := o.sum(func(r row) figure { return r.Delivered })
		written := o.sum(func(r row) figure { return r.Offered })
		return 100 * read / written
	})
	retransmitted = column("retransmitted, %", 2, func(o outcome) figure {
		again := o.sum(func(r row) figure { return figure(r.Retransmitted) })
		all := o.sum(func(r row) figure { return figure(r.Segments) })
		return 100 * again / all
	})
	slowShare = column("slow, %", 2, func(o outcome) figure {
		return o.sum(func(r row) figure { return r.Slow }) / figure(len(o))
	})
)

// layout is how a study is shown.
type layout struct {
	// condition says what the conditions' names are.
	condition string
	columns   []measure
	// plotted are headings of columns.
	plotted []string
}

// The paper's figures are from its tables 4 to 7 and sections 4.3 and 4.4. Linux's Reno without SACK
// is its New Reno. Of its three hours of the day, 11:00 has the most trading.
var layouts = map[string]layout{
	"bulk": {
		condition: "transfers",
		columns: []measure{
			smoothed.published(map[string]figure{"none": 38.76, "Reno": 84.54, "Reno+SACK": 77.64, "Vegas": 54.74}),
			variation.published(map[string]figure{"none": 3.05, "Reno": 6.76, "Reno+SACK": 6.85, "Vegas": 3.65}),
			nearRoundTrip, delivered, retransmitted, slowShare,
			bulkDown.published(map[string]figure{"Reno": 749.85, "Reno+SACK": 717.88, "Vegas": 672.24}),
			bulkUp.published(map[string]figure{"Reno": 874.58, "Reno+SACK": 849.84, "Vegas": 814.76}),
		},
		plotted: []string{smoothed.heading, retransmitted.heading},
	},
	"udp": {
		condition: "UDP, Mbit/s",
		columns: []measure{
			smoothed.published(map[string]figure{"7": 39.35, "8": 48.16, "8.5": 38.58, "9": 76.78}),
			udpLoss.published(map[string]figure{"7": 0.05, "8": 0.34, "8.5": 4.61, "9": 11.67}),
			nearRoundTrip, delivered, retransmitted, slowShare,
		},
		plotted: []string{smoothed.heading, udpLoss.heading},
	},
	"rtt": {
		condition: "far players' distance, ms",
		columns: []measure{
			farExtra.published(map[string]figure{"60": 21.85}),
			farExtraRoundTrip, farVariation, nearDelivered, farDelivered,
		},
		plotted: []string{farExtra.heading, farVariation.heading},
	},
	"population": {
		condition: "players near a trader",
		columns: []measure{
			throughput.published(map[string]figure{"30": 2.18, "600": 2.96}),
			smoothed.published(map[string]figure{"30": 90.46, "600": 89.23}),
			nearRoundTrip, delivered, retransmitted, udpLoss, bulkDown,
		},
		plotted: []string{throughput.heading, smoothed.heading},
	},
	"equalize": {
		condition: "link, evenping",
		columns:   []measure{spread, highest, throughput, delivered, retransmitted, slowShare},
	},
}
