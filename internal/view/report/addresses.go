package report

import (
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"net/netip"
	"regexp"
	"slices"

	"evenping/internal/plain"
)

// redactor takes the addresses out of a report as it is written, so that it covers every text, wherever that came from.
type redactor struct {
	// keep leaves the addresses in.
	keep bool
	// servers and clients have what stands in place of an address.
	servers, clients map[string]string
}

func newRedactor(r Report) *redactor {
	names := slices.Collect(maps.Keys(r.history.matches))
	for _, match := range r.Matches {
		names = append(names, match.Server)
	}
	slices.Sort(names)

	red := &redactor{keep: r.history.filter.Addresses, servers: map[string]string{}, clients: map[string]string{}}
	for i, name := range slices.Compact(names) {
		if plain.IsAddress(name) {
			red.servers[name] = fmt.Sprint("Server ", i+1)
		}
	}
	return red
}

// funcs are how the page's template shows text.
func (r *redactor) funcs() template.FuncMap {
	return template.FuncMap{
		"text":   func(s string) string { return plain.Text(r.text(s)) },
		"client": func(addr string) string { return plain.Text(r.client(addr)) },
		"what":   func(event row) string { return plain.Text(r.what(event)) },
	}
}

func (r *redactor) text(s string) string {
	if r.keep {
		return s
	}
	if name, ok := r.servers[s]; ok {
		return name
	}
	return plain.WithoutAddresses(s)
}

// client gives an address an alias, which still shows who shares a connection. The log's own aliases stay.
func (r *redactor) client(addr string) string {
	if _, err := netip.ParseAddr(addr); err != nil || r.keep {
		return r.text(addr)
	}
	if r.clients[addr] == "" {
		r.clients[addr] = fmt.Sprint("ip-", len(r.clients)+1)
	}
	return r.clients[addr]
}

// what is an event's text. That of a fault quotes an error, which may name a host.
func (r *redactor) what(event row) string {
	if event.Fault && !r.keep {
		return plain.WithoutHosts(event.Text)
	}
	return r.text(event.Text)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// json changes each string of a valid JSON text.
func (r *redactor) json(data []byte) []byte {
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var s string
		_ = json.Unmarshal(quoted, &s)      // it is a whole string
		quoted, _ = json.Marshal(r.text(s)) // a string cannot fail
		return quoted
	})
}
