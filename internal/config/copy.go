package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"
)

// Copy is what a config file said, kept so that a restart can go on with it when the file has a mistake.
// It lacks the file's comments, where an admin may have noted a password. Its zero value stands for no file.
type Copy struct {
	// File is an absolute path.
	File   string         `toml:"file"`
	Values map[string]any `toml:"values"`
}

// CopyPath is beside the socket, like the saved state.
func CopyPath(socket string) string {
	return strings.TrimSuffix(socket, filepath.Ext(socket)) + ".config.toml"
}

// WithHostOf takes the host's keys from the file that the agent has started with.
// A reload does not try them, so only those are known to work.
func (c Copy) WithHostOf(started Copy) Copy {
	values := map[string]any{}
	maps.Copy(values, c.Values)
	for _, key := range hostKeys() {
		delete(values, key)
		if value, ok := started.Values[key]; ok {
			values[key] = value
		}
	}
	return Copy{File: c.File, Values: values}
}

func hostKeys() []string {
	empty := new(document).root(nil)
	new(Host).read(empty, "")
	return empty.known
}

// Save replaces the copy at a path, for the agent's user alone. For no file, it removes it.
func (c Copy) Save(path string) error {
	if c.File == "" {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := toml.Marshal(c)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// LoadCopy reads the copy at a path in place of a config file. It fails if it is a copy of another file.
func LoadCopy(path, file string) (Config, error) {
	data, err := readOwnFile(path)
	if err != nil {
		return Default(), err
	}
	var saved Copy
	if err := toml.Unmarshal(data, &saved); err != nil {
		return Default(), fmt.Errorf("%s is damaged: %w", path, err)
	}
	if saved.File != absolute(file) {
		return Default(), fmt.Errorf("%s is not a copy of %s", path, file)
	}
	doc := &document{where: func(keys []string) (string, int) {
		return "the last good config: " + printableKey(keys[len(keys)-1]), 0
	}}
	return buildFile(doc.root(saved.Values), file)
}

// readOwnFile refuses another user's file, which could have the agent send any file that it can read as a password.
func readOwnFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || int(stat.Uid) != os.Geteuid() || info.Mode().Perm()&0o022 != 0 {
		return nil, fmt.Errorf("%s may have been written by another user", path)
	}
	return io.ReadAll(file)
}

// absolute leaves a path as it is if the working directory is gone.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
