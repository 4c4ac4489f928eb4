// Package plain makes untrusted text safe to show.
package plain

import "unicode"

const (
	nonJoiner = '\u200c'
	joiner    = '\u200d'
	blackFlag = '\U0001f3f4'
)

// Text puts a ? in place of each character that could control a terminal, reverse the text around it, or hide in it.
func Text(s string) string {
	runes := []rune(s)
	for i, r := range runes {
		if !isVisible(r) && !joins(runes, i) && !continuesFlag(runes, i) {
			runes[i] = '?'
		}
	}
	return string(runes)
}

// isVisible includes the emoji that are newer than Go's tables.
func isVisible(r rune) bool { return unicode.IsGraphic(r) || r >= 0x1f300 && r <= 0x1faff }

// joins reports whether a character shapes its neighbours, as in a joined emoji or a Persian word.
// Between Latin letters it would only make two names look the same.
func joins(runes []rune, i int) bool {
	if runes[i] != joiner && runes[i] != nonJoiner || i == 0 || i == len(runes)-1 {
		return false
	}
	joinable := func(r rune) bool {
		return r > unicode.MaxASCII && isVisible(r) && !unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
	}
	return joinable(runes[i-1]) && joinable(runes[i+1])
}

// continuesFlag reports whether a character is one of the tags that spell a region's flag, such as Scotland's.
func continuesFlag(runes []rune, i int) bool {
	isTag := func(r rune) bool { return r >= 0xe0020 && r <= 0xe007f }
	return i > 0 && isTag(runes[i]) && (runes[i-1] == blackFlag || isTag(runes[i-1]))
}
