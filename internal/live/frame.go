package live

import (
	"fmt"
	"math"
	"strings"

	"evenping/api"
	"evenping/balancer"
	"evenping/internal/plain"
	"evenping/internal/spread"

	"github.com/rivo/uniseg"
)

// glyphs draw a bar. They differ in shape, so that it reads without colour.
type glyphs struct{ base, added, missing, target string }

var (
	blocks = glyphs{"█", "▒", "·", "│"}
	ascii  = glyphs{"#", "+", ".", "|"}
)

// frame lays a status out for one width.
type frame struct {
	width  int
	glyphs glyphs
}

func (f frame) legend() line {
	return line{{blue, f.glyphs.base}, {faint, " base  "}, {green, f.glyphs.added}, {faint, " added  "},
		{bold, f.glyphs.target}, {faint, " target"}}
}

func (f frame) status(status api.Status) (lines []line) {
	for _, d := range status.Devices {
		head := line{{bold, d.Name}, {normal, fmt.Sprintf("  %s, %d packets held", d.Backend, d.Held)}}
		if d.Dropped > 0 {
			head = append(head, span{red, fmt.Sprintf(", %d dropped", d.Dropped)})
		}
		if d.Unlearned > 0 {
			head = append(head, span{yellow, fmt.Sprintf(", %d unlearned", d.Unlearned)})
		}
		if d.Repairs > 0 {
			head = append(head, span{yellow, fmt.Sprintf(", repaired %d time(s)", d.Repairs)})
		}
		lines = append(lines, head)
		lines = append(lines, f.problem(red, "delays are NOT applied: ", d.Fault)...)
		lines = append(lines, f.problem(yellow, "warning: ", d.Warning)...)
	}
	lines = append(lines, f.problem(yellow, "the config file was refused: ", status.ConfigError)...)
	if len(status.Servers) == 0 {
		lines = append(lines, nil, line{{normal, "No server is configured."}})
	}
	for _, server := range status.Servers {
		lines = append(append(lines, nil), f.server(server)...)
	}
	if len(status.Lags) > 0 {
		lines = append(lines, nil)
	}
	for _, lag := range status.Lags {
		client := strings.TrimSuffix(lag.Addr.String(), ":0")
		lines = append(lines, line{{yellow, fmt.Sprintf("manual lag of %g ms on %s", lag.Delay, client)}})
	}
	return lines
}

func (f frame) problem(s style, label, text string) []line {
	if text == "" {
		return nil
	}
	return wrap(s, label+text, f.width)
}

func (f frame) server(server api.Server) []line {
	head := line{{bold, server.Name}}
	if server.State != api.OK {
		head = append(head, span{red, "  " + string(server.State)})
	}
	if server.Paused {
		head = append(head, span{yellow, "  paused"})
	}
	if server.Locked {
		head = append(head, span{yellow, "  locked"})
	}
	if len(server.Players) > 0 || server.Locked {
		head = append(head, span{normal, fmt.Sprintf("  target %.1f ms", server.Target)})
	} else if server.State == api.OK {
		head = append(head, span{faint, "  no players"})
	}
	lines := []line{head}
	if s := spread.Of(server.Players); s.Known() {
		text := fmt.Sprintf("  spread %.1f ms, was %.1f", s.After(), s.Before())
		if uniseg.StringWidth(head.render(math.MaxInt, false)+text) > f.width {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], span{normal, text})
	}
	lines = append(lines, f.problem(red, "", server.Error)...)
	if len(server.Players) == 0 {
		return lines
	}

	t := f.table(server.Players)
	lines = append(lines, t.row(faint, "NAME", line{{normal, fit("", t.bar)}}, "BASE", "ADDED", "RESULT", span{faint, "WHY"}))
	for _, p := range server.Players {
		lines = append(lines, t.player(p))
	}
	for _, p := range server.Players {
		lines = append(lines, f.problem(faint, p.Name+": ", p.Note)...)
	}
	return lines
}

// table has the widths of one server's columns. On a narrow terminal the reason goes first, then the addends.
type table struct {
	glyphs          glyphs
	name, bar       int
	addends, reason bool
	// scale is the round trip at the bar's end.
	scale api.Millis
}

const (
	figureWidth = len(" RESULT")
	reasonWidth = len("  shared_address")
)

func (f frame) table(players []api.Player) table {
	const step = 20 // keeps the scale from moving with every sample
	t := table{glyphs: f.glyphs, name: len("NAME"), addends: f.width >= 50, reason: f.width >= 76}
	var target, longest api.Millis
	for _, p := range players {
		t.name = max(t.name, uniseg.StringWidth(plain.Text(p.Name)))
		if target = max(target, p.Target); p.Base != nil && balancer.Reason(p.Reason) != balancer.AboveMaxPing {
			longest = max(longest, *p.Base+p.Stamped)
		}
	}
	if target > 0 {
		longest = min(longest, 2*target) // one long lag must not flatten the rest
	}
	t.scale = api.Millis(step * (math.Floor(float64(max(target, longest))*1.05/step) + 1))
	t.name = min(t.name, 20, max(f.width/4, 4))
	if t.bar = f.width - t.name - len(" ") - figureWidth; t.addends {
		t.bar -= 2 * figureWidth
	}
	if t.reason {
		t.bar -= reasonWidth
	}
	t.bar = min(max(t.bar, 0), 100)
	return t
}

func (t table) row(s style, name string, bar line, base, added, result string, reason span) line {
	row := append(line{{s, fit(name, t.name) + " "}}, bar...)
	if t.addends {
		row = append(row, span{s, fmt.Sprintf("%*s%*s", figureWidth, base, figureWidth, added)})
	}
	if row = append(row, span{s, fmt.Sprintf("%*s", figureWidth, result)}); t.reason {
		row = append(row, span{normal, "  "}, reason)
	}
	return row
}

// player shows the stamped delay as added: that is what they get, manual lag included.
func (t table) player(p api.Player) line {
	reason := span{yellow, p.Reason}
	switch balancer.Reason(p.Reason) {
	case balancer.Equalized, balancer.Slowest, balancer.Idle:
		reason.style = faint
	case balancer.NotApplied, api.NotDelayable:
		reason.style = red
	}
	added := fmt.Sprintf("%.1f", p.Stamped)
	if p.Base == nil {
		return t.row(normal, p.Name, line{{normal, fit("", t.bar)}}, "-", added, "-", reason)
	}
	return t.row(normal, p.Name, t.draw(p), fmt.Sprintf("%.1f", *p.Base), added, fmt.Sprintf("%.1f", *p.Base+p.Stamped), reason)
}

func (t table) draw(p api.Player) (bar line) {
	column := func(m api.Millis) int { return int(math.Round(float64(m/t.scale) * float64(t.bar-1))) }
	base, result, target := column(*p.Base), column(*p.Base+p.Stamped), column(p.Target)
	for i := range t.bar {
		cell := span{normal, " "}
		switch {
		case i == target && p.Target > 0:
			cell = span{bold, t.glyphs.target}
		case i == t.bar-1 && result > i:
			cell = span{yellow, ">"}
		case i < base:
			cell = span{blue, t.glyphs.base}
		case i < result && i > target:
			cell = span{yellow, t.glyphs.added}
		case i < result:
			cell = span{green, t.glyphs.added}
		case i < target:
			cell = span{faint, t.glyphs.missing}
		}
		if last := len(bar) - 1; last >= 0 && bar[last].style == cell.style {
			bar[last].text += cell.text
		} else {
			bar = append(bar, cell)
		}
	}
	return bar
}
