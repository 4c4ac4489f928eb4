package live

import (
	"math"
	"strings"

	"evenping/internal/plain"

	"github.com/rivo/uniseg"
)

// style is the parameter of a terminal's "select graphic rendition".
type style string

const (
	normal style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	blue   style = "34"
)

type span struct {
	style style
	text  string
}

// line keeps text and style apart until the last moment, so that no text can become an escape.
type line []span

var blankLine line

// extend appends a span. It joins it to the last one if they look alike, which saves escapes.
func (l line) extend(s span) line {
	last := len(l) - 1
	if last < 0 || l[last].style != s.style {
		return append(l, s)
	}
	l[last].text += s.text
	return l
}

// width counts the columns that the whole line takes.
func (l line) width() int { return uniseg.StringWidth(l.render(math.MaxInt, false)) }

// render returns as much of the line as fits in so many columns.
func (l line) render(width int, colour bool) string {
	var out strings.Builder
	for _, s := range l {
		text := cut(s.text, width)
		width -= uniseg.StringWidth(text)
		if colour && s.style != normal && text != "" {
			text = "\x1b[" + string(s.style) + "m" + text + "\x1b[m"
		}
		out.WriteString(text)
	}
	return strings.TrimRight(out.String(), " ")
}

// cut returns as much of the text as fits in so many columns.
func cut(text string, width int) string {
	text = plain.Text(text)
	clusters := uniseg.NewGraphemes(text)
	for clusters.Next() {
		width -= clusters.Width()
		if width < 0 {
			end, _ := clusters.Positions()
			return text[:end]
		}
	}
	return text
}

// fit cuts or pads the text to exactly so many columns.
func fit(text string, width int) string {
	text = cut(text, width)
	return text + strings.Repeat(" ", width-uniseg.StringWidth(text))
}

// wrap indents a message, and breaks it between words.
func wrap(s style, message string, width int) (lines []line) {
	const indent = "  "
	current := ""
	for word := range strings.FieldsSeq(message) {
		if current != "" && uniseg.StringWidth(indent+current+word) > width {
			lines = append(lines, line{{s, indent + current}})
			current = ""
		}
		current += word + " "
	}
	if current != "" {
		lines = append(lines, line{{s, indent + current}})
	}
	return lines
}
