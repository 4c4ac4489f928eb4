// Package config reads the agent's settings, from a TOML file or from flags.
package config

import (
	"fmt"
	"path/filepath"
	"strings"
)

// DefaultPath is where the agent looks when it is given no file and no server.
const DefaultPath = "/etc/evenping/evenping.toml"

// Config is a whole, checked configuration.
type Config struct {
	Host
	Servers  []Server
	Defaults Defaults
	// Warnings name settings that could not be taken as they were.
	Warnings []string
	Copy     Copy
}

// As many as the kernel's map of games takes.
const maxServers = 8192

// Load reads a file. Its error joins all the mistakes, each with the file, the line and the key.
func Load(path string) (Config, error) {
	root, err := readTOML(path)
	if err != nil {
		return Default(), err
	}
	return buildFile(root, path)
}

func buildFile(root *table, path string) (Config, error) {
	c, err := build(root, filepath.Dir(path))
	c.Copy = Copy{File: absolute(path), Values: root.values}
	return c, err
}

// FromFlags makes a configuration of one server. Its errors name the flag.
// The keys are those of a [[server]] table.
func FromFlags(server map[string]any) (Config, error) {
	doc := &document{where: func(path []string) (string, int) {
		return "--" + strings.ReplaceAll(path[len(path)-1], "_", "-"), 0
	}}
	c, err := build(doc.root(map[string]any{"server": []any{server}}), "")
	if err != nil {
		return c, err
	}
	// With no other server to go on with, a bad password file is a mistake in the flags.
	if err := c.Servers[0].CheckPasswordFile(); err != nil {
		return c, fmt.Errorf("--password-file: %w", err)
	}
	return c, nil
}

// build reads a whole document. Relative paths in it start at dir.
func build(root *table, dir string) (Config, error) {
	c := Default()
	c.read(root, dir)
	in := newInheritance(root)
	c.Servers = readServers(root, in, dir)
	c.Defaults = Defaults{&in}
	root.finish()
	c.Warnings = root.doc.warnings
	return c, root.doc.err()
}

func readServers(root *table, in inheritance, dir string) []Server {
	tables := root.tables("server")
	if len(tables) > maxServers {
		root.fail("server", fmt.Errorf("there are %d, and one agent takes at most %d", len(tables), maxServers))
		return nil
	}
	var servers []Server
	taken := newRegistry()
	for _, t := range tables {
		var server Server
		server.read(t, in, dir)
		taken.add(t, server)
		servers = append(servers, server)
	}
	return servers
}
