package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
)

// syntaxError names the line's key and not its value, which could be a password.
func syntaxError(path string, data []byte, err error) error {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	var decodeErr *toml.DecodeError
	if !errors.As(err, &decodeErr) {
		return fmt.Errorf("%s: %s", path, message)
	}
	number, _ := decodeErr.Position()
	var line string
	if lines := strings.Split(string(data), "\n"); number <= len(lines) {
		line = lines[number-1]
	}

	key, value, hasKey := strings.Cut(line, "=")
	if lookalike := findLookalike(line); lookalike != "" {
		message = lookalike
	} else if hasKey && !strings.ContainsAny(value, `"'`) {
		message += "; text and times go in quotes"
	}
	if hasKey {
		message = printableKey(strings.TrimSpace(key)) + ": " + message
	}
	return fmt.Errorf("%s:%d: %s", path, number, message)
}

// findLookalike names a character that looks right but is no TOML, or returns "".
// Text that is pasted from a web page or a word processor has them.
func findLookalike(line string) string {
	beforeComment, _, _ := strings.Cut(line, "#")
	for _, r := range beforeComment {
		switch {
		case r <= unicode.MaxASCII:
		case unicode.IsSpace(r):
			return fmt.Sprintf("the line has a special space (%U), such as a no-break space: type an ordinary one", r)
		case unicode.Is(unicode.Cf, r):
			return fmt.Sprintf("the line has an invisible character (%U): type the line again", r)
		case unicode.Is(unicode.Quotation_Mark, r):
			return fmt.Sprintf(`the line has a curly quote (%U): use a straight one, "`, r)
		}
	}
	return ""
}
