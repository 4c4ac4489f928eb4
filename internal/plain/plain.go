// Package plain makes untrusted text safe to show.
package plain

import (
	"strings"
	"unicode"
)

// Text puts a ? in place of each character that could control a terminal or reverse the text around it.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return '?'
		}
		return r
	}, s)
}
