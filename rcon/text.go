package rcon

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Only spaces separate words: in a name, any other byte can stand for a letter.

func cutWord(text string) (word, after string) {
	word, after, _ = strings.Cut(trimLeft(text), " ")
	return word, after
}

func cutLastWord(text string) (before, word string) {
	text = trimRight(text)
	space := strings.LastIndexByte(text, ' ')
	return text[:max(space, 0)], text[space+1:]
}

func trimLeft(text string) string  { return strings.TrimLeft(text, " ") }
func trimRight(text string) string { return strings.TrimRight(text, " ") }

// number reads a decimal integer. Unlike strconv, it fails without allocating, and every row has words that fail.
func number(word string) (n int, ok bool) {
	digits, negative := strings.CutPrefix(word, "-")
	if digits == "" || len(digits) > 18 {
		return 0, false
	}
	for _, c := range []byte(digits) {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + int(c-'0')
	}
	if negative {
		n = -n
	}
	return n, true
}

func isNumber(word string) bool {
	_, ok := number(word)
	return ok
}

// findLine returns the first whole line that matches, and the text after it.
func findLine(text string, matches func(line string) bool) (line, after string, found bool) {
	for {
		line, text, found = strings.Cut(text, "\n")
		if !found {
			return "", "", false
		}
		if matches(line) {
			return line, text, true
		}
	}
}

// lineWith matches a line that starts with prefix, after any spaces, and contains part.
func lineWith(prefix, part string) func(line string) bool {
	return func(line string) bool {
		return strings.HasPrefix(trimLeft(line), prefix) && strings.Contains(line, part)
	}
}

// printable makes a name safe for a terminal or a log.
func printable(name string) string {
	const longest = 128
	name = strings.Trim(name[:min(len(name), longest)], " ")
	if isPlainASCII(name) {
		return name
	}
	return strings.Map(func(r rune) rune {
		if r == utf8.RuneError || !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, name)
}

func isPlainASCII(text string) bool {
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' {
			return false
		}
	}
	return true
}

// withoutColours takes out each caret with the code that follows it. codeLen measures that; 0 is no code.
func withoutColours(name string, codeLen func(afterCaret string) int) string {
	name = strings.TrimSuffix(trimRight(name), "^7")
	if !strings.Contains(name, "^") { // as in most names
		return name
	}
	var plain strings.Builder
	plain.Grow(len(name))
	for {
		before, after, found := strings.Cut(name, "^")
		plain.WriteString(before)
		if !found {
			return plain.String()
		}
		n := codeLen(after)
		if n == 0 {
			plain.WriteByte('^')
		}
		name = after[n:]
	}
}
