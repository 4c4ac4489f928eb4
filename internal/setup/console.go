package setup

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// command is one of a Quake-like console, as its words. It has at least one.
type command []string

// argument returns what the command gives to a variable or to another command, whose name is in lower case.
func (c command) argument(name string) (value string, ok bool) {
	if slices.Contains([]string{"set", "seta", "sets", "setu"}, strings.ToLower(c[0])) {
		c = c[1:]
	}
	if len(c) < 2 || strings.ToLower(c[0]) != name {
		return "", false
	}
	return c[1], true
}

// commandLine has a server's "+command" and "-option" arguments. An option keeps its dash.
type commandLine []command

func parseCommandLine(args []string) (line commandLine) {
	for _, arg := range args {
		switch {
		case strings.HasPrefix(arg, "+"), strings.HasPrefix(arg, "-"):
			line = append(line, command{strings.TrimPrefix(arg, "+")})
		case len(line) > 0:
			line[len(line)-1] = append(line[len(line)-1], arg)
		}
	}
	return line
}

// values returns the last value of each of the names that has one.
func (l commandLine) values(names ...string) (values []string) {
	for _, name := range names {
		for _, c := range slices.Backward(l) {
			if value, ok := c.argument(name); ok {
				values = append(values, value)
				break
			}
		}
	}
	return values
}

// port is 0 if the line names none.
func (l commandLine) port() uint16 {
	for _, value := range l.values("net_port", "port", "-port", "--port", "hostport") {
		if port, err := strconv.ParseUint(value, 10, 16); err == nil {
			return uint16(port)
		}
	}
	return 0
}

// A config file has comments, ends of commands, quoted words and plain ones. A line's end closes a quote.
var configToken = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|[;\r\n]|"[^"\r\n]*"?|(?:[^\s;"/]|/[^\s;"/*])+`)

func parseConfig(text string) (commands []command) {
	var words command
	for _, token := range configToken.FindAllString(text+"\n", -1) {
		switch {
		case strings.HasPrefix(token, "//"), strings.HasPrefix(token, "/*"):
		case token != ";" && token != "\r" && token != "\n":
			words = append(words, strings.Trim(token, `"`))
		case len(words) > 0:
			commands = append(commands, words)
			words = nil
		}
	}
	return commands
}
