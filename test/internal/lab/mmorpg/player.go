package mmorpg

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/stat"

	"evenping/test/internal/rig"
	"evenping/test/internal/workload"
)

// slowDelay is the one-way delay above which a message counts as slow.
const slowDelay = 500 * ms

// row is what the players at one distance saw in one trial. Times are in ms, and rates in kbit/s for one flow.
type row struct {
	key
	Distance figure `csv:"distance_ms"`
	Players  int    `csv:"players"`
	// A round trip is the median delay of the messages down, plus that of those up.
	// It is taken over all of the players' messages, and for the lowest and the highest player.
	RoundTrip figure `csv:"round_trip_ms"`
	Lowest    figure `csv:"lowest_ms"`
	Highest   figure `csv:"highest_ms"`
	// Slow is the share of all their messages that took over half a second, one way.
	Slow figure `csv:"slow_percent"`
	// These two come from the server's TCP_INFO. They are what the paper measures.
	Smoothed  figure `csv:"srtt_ms"`
	Variation figure `csv:"rttvar_ms"`
	// What the server wrote and what the players read, with workload.Header for each message.
	Offered   figure `csv:"offered_kbps"`
	Delivered figure `csv:"delivered_kbps"`
	// Data segments both ways. They include the warm-up, in which the agent raises its delays.
	Segments      int `csv:"segments"`
	Retransmitted int `csv:"retransmitted"`
	background
}

// background is the same in all of a trial's rows.
type background struct {
	BulkDown figure `csv:"bulk_down_kbps"`
	BulkUp   figure `csv:"bulk_up_kbps"`
	UDPLoss  figure `csv:"udp_loss_percent"`
}

// figure is a measurement, which the CSV file has to two decimals.
type figure float64

func (f figure) MarshalCSV() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(f), 'f', 2, 64), nil
}

func millis(d time.Duration) figure { return figure(d) / figure(ms) }

func kbps(bytes int, span rig.Span) figure {
	return figure(8*bytes) / millis(span.To.Sub(span.From))
}

type player struct {
	connection
	down, up            *workload.Playback
	smoothed, variation []float64 // ms
}

func (p *player) play(ctx context.Context, activity workload.Model, seeds *rand.Rand) {
	p.down = workload.Play(ctx, activity.Messages(newSource(seeds)), p.server, p.client)
	p.up = workload.Play(ctx, workload.Client().Messages(newSource(seeds)), p.client, p.server)
}

func (p *player) sample(t rig.T) {
	info := tcpInfo(t, p.server)
	p.smoothed = append(p.smoothed, float64(info.Rtt)/1000)
	p.variation = append(p.variation, float64(info.Rttvar)/1000)
}

// summarize makes the row of the players at one distance.
func summarize(t rig.T, players []*player, span rig.Span) row {
	r := row{Players: len(players)}
	var downs, ups []time.Duration
	var trips []figure
	var smoothed, variation []float64
	for _, p := range players {
		down := tallyMessages(t, p.down, span)
		up := tallyMessages(t, p.up, span)
		downs = append(downs, down.delays...)
		ups = append(ups, up.delays...)
		trips = append(trips, roundTrip(down.delays, up.delays))
		smoothed = append(smoothed, p.smoothed...)
		variation = append(variation, p.variation...)
		r.Offered += kbps(down.offered, span) / figure(len(players))
		r.Delivered += kbps(down.delivered, span) / figure(len(players))

		server := tcpInfo(t, p.server)
		client := tcpInfo(t, p.client)
		r.Segments += int(server.Data_segs_out + client.Data_segs_out)
		r.Retransmitted += int(server.Total_retrans + client.Total_retrans)
	}
	r.RoundTrip = roundTrip(downs, ups)
	r.Lowest = slices.Min(trips)
	r.Highest = slices.Max(trips)
	r.Slow = slowPercent(slices.Concat(downs, ups))
	r.Smoothed = figure(stat.Mean(smoothed, nil))
	r.Variation = figure(stat.Mean(variation, nil))
	return r
}

func roundTrip(down, up []time.Duration) figure {
	return millis(rig.Quantile(down, 0.5) + rig.Quantile(up, 0.5))
}

func slowPercent(delays []time.Duration) (percent figure) {
	for _, delay := range delays {
		if delay > slowDelay {
			percent += 100 / figure(len(delays))
		}
	}
	return percent
}

// tally is what one direction of a connection carried in the measured span.
type tally struct {
	delays             []time.Duration // of the messages that were sent in it
	offered, delivered int             // bytes
}

func tallyMessages(t rig.T, playback *workload.Playback, span rig.Span) tally {
	deliveries, err := playback.Deliveries()
	rig.Must(t, err)
	result := count(deliveries, span, time.Now())
	if len(result.delays) == 0 {
		t.Fatal("a player had no message in the measured time: measure for longer")
	}
	return result
}

// count gives a message that is still under way the time that it has taken so far.
func count(deliveries []workload.Delivery, span rig.Span, now time.Time) (result tally) {
	for _, d := range deliveries {
		if within(span, d.Arrived) {
			result.delivered += d.Size + workload.Header
		}
		if within(span, d.Sent) {
			result.offered += d.Size + workload.Header
			result.delays = append(result.delays, cmp.Or(d.Arrived, now).Sub(d.Sent))
		}
	}
	return result
}
