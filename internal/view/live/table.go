package live

import (
	"fmt"
	"math"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/plain"
	"evenping/internal/referee/verdict"

	"github.com/rivo/uniseg"
)

// glyphs draw a bar. They differ in shape, so that it reads without colour.
type glyphs struct{ base, stamped, missing, target string }

var (
	blocks = glyphs{base: "█", stamped: "▒", missing: "·", target: "│"}
	ascii  = glyphs{base: "#", stamped: "+", missing: ".", target: "|"}
)

const (
	// The titles are those of `evenping status`, and mean the same.
	detailsFormat = "%7s%7s%8s" // BASE, ADDED and STAMPED
	detailsWidth  = 7 + 7 + 8
	resultFormat  = "%7s"
	resultWidth   = 7
	reasonWidth   = len("  shared_address")

	maxNameWidth = 20
	maxBarWidth  = 100

	// A narrow terminal loses the reason first, and then the details.
	minWidthForReason  = 76
	minWidthForDetails = 50
)

// table lays out one server's players.
type table struct {
	glyphs                  glyphs
	nameWidth, barWidth     int
	showDetails, showReason bool
	// scale is the round trip at the bar's end.
	scale api.Millis
}

// newTable gives the bar the room that the other columns leave.
func newTable(f frame, players []api.Player) table {
	longestName := len("NAME")
	for _, p := range players {
		longestName = max(longestName, uniseg.StringWidth(plain.Text(p.Name)))
	}
	t := table{
		glyphs:      f.glyphs,
		nameWidth:   min(longestName, maxNameWidth, max(f.width/4, len("NAME"))),
		showDetails: f.width >= minWidthForDetails,
		showReason:  f.width >= minWidthForReason,
		scale:       barScale(players),
	}

	room := f.width - t.nameWidth - len(" ") - resultWidth
	if t.showDetails {
		room -= detailsWidth
	}
	if t.showReason {
		room -= reasonWidth
	}
	t.barWidth = min(max(room, 0), maxBarWidth)
	return t
}

// barScale rounds up in large steps, so that the bars do not move with every sample.
func barScale(players []api.Player) api.Millis {
	const step = 20
	var target, longest api.Millis
	for _, p := range players {
		target = max(target, p.Target)
		if p.Base != nil && balancer.Reason(p.Reason) != balancer.AboveMaxPing {
			longest = max(longest, verdict.Result(p.Reason, *p.Base, p.Stamped))
		}
	}
	if target > 0 {
		longest = min(longest, 2*target) // one long lag must not flatten the rest
	}
	withMargin := float64(max(target, longest)) * 1.05
	return api.Millis(step * (math.Floor(withMargin/step) + 1))
}

// row is the content of one line of a table.
type row struct {
	style                        style
	name                         string
	bar                          line // nil leaves its place empty
	base, added, stamped, result string
	reason                       span
}

func (t table) layOut(r row) line {
	out := line{{r.style, fit(r.name, t.nameWidth) + " "}}
	if r.bar == nil {
		out = append(out, span{normal, fit("", t.barWidth)})
	}
	out = append(out, r.bar...)
	if t.showDetails {
		out = append(out, span{r.style, fmt.Sprintf(detailsFormat, r.base, r.added, r.stamped)})
	}
	out = append(out, span{r.style, fmt.Sprintf(resultFormat, r.result)})
	if t.showReason {
		out = append(out, span{normal, "  "}, r.reason)
	}
	return out
}

func (t table) titles() line {
	return t.layOut(row{
		style:   faint,
		name:    "NAME",
		base:    "BASE",
		added:   "ADDED",
		stamped: "STAMPED",
		result:  "RESULT",
		reason:  span{faint, "WHY"},
	})
}

func (t table) player(p api.Player) line {
	r := row{
		name:    p.Name,
		base:    "-",
		added:   figure(p.Added),
		stamped: figure(p.Stamped),
		result:  "-",
		reason:  span{reasonStyle(p.Reason), p.Reason},
	}
	if p.Base != nil {
		result := verdict.Result(p.Reason, *p.Base, p.Stamped)
		r.bar = t.bar(*p.Base, result, p.Target)
		r.base = figure(*p.Base)
		r.result = figure(result)
	}
	return t.layOut(r)
}

func figure(m api.Millis) string { return fmt.Sprintf("%.1f", m) }

func reasonStyle(reason string) style {
	if verdict.IsFailure(reason) || balancer.Reason(reason) == balancer.AboveTarget || reason == api.FewerPackets {
		return red
	}
	switch balancer.Reason(reason) {
	case balancer.Equalized, balancer.Slowest, balancer.Idle:
		return faint
	}
	return yellow
}

// bar draws the base, the delay on top of it, and what is still missing to the target.
func (t table) bar(base, result, target api.Millis) line {
	lastColumn := t.barWidth - 1
	column := func(m api.Millis) int { return int(math.Round(float64(m/t.scale) * float64(lastColumn))) }
	baseEnd := column(base)
	resultEnd := column(result)
	targetAt := column(target)

	var bar line
	for i := range t.barWidth {
		cell := span{normal, " "}
		switch {
		case i == targetAt && target > 0:
			cell = span{bold, t.glyphs.target}
		case i == lastColumn && resultEnd > i:
			cell = span{yellow, ">"}
		case i < baseEnd:
			cell = span{blue, t.glyphs.base}
		case i < resultEnd && i > targetAt:
			cell = span{yellow, t.glyphs.stamped}
		case i < resultEnd:
			cell = span{green, t.glyphs.stamped}
		case i < targetAt:
			cell = span{faint, t.glyphs.missing}
		}
		bar = bar.extend(cell)
	}
	return bar
}
