package matchlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	// The log is PATH, then PATH.1 and so on. A rotation thus drops a quarter of the history.
	parts = 4
	mode  = 0o640
)

// files keeps no file open, so that an admin may move or delete any of them at any time.
type files struct {
	path    string
	maxSize int64
}

// prepare checks that the log can be written, and makes its folder if need be.
func (f files) prepare() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o750); err != nil {
		return err
	}
	file, _, err := f.open()
	if err != nil {
		return err
	}
	return file.Close()
}

// key is stored so that an address keeps its alias through a restart. Its file is hidden,
// so that PATH* hands over the log without it.
func (f files) key(proposed []byte) ([]byte, error) {
	path := filepath.Join(filepath.Dir(f.path), "."+filepath.Base(f.path)+".key")
	key, err := os.ReadFile(path)
	cutShort := err == nil && len(key) < len(proposed)
	if errors.Is(err, fs.ErrNotExist) || cutShort {
		return proposed, os.WriteFile(path, proposed, 0o600)
	}
	return key, err
}

func (f files) open() (file *os.File, size int64, err error) {
	if info, err := os.Stat(f.path); err == nil && !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", f.path)
	}
	file, err = os.OpenFile(f.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, mode)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	if info.Size() == 0 {
		_ = file.Chmod(mode) // whatever the umask. This fails for another user's file, which may stay as it is
	}
	return file, info.Size(), nil
}

// append rotates first if the line would fill the file.
func (f files) append(line []byte) (newFile bool, err error) {
	file, size, err := f.open()
	if err != nil {
		return false, err
	}
	if size > 0 && size+int64(len(line)) >= f.maxSize/parts {
		if err := errors.Join(file.Close(), f.rotate()); err != nil {
			return false, err
		}
		return f.append(line)
	}
	// A line that a full disk or a crash has cut must not take this one with it.
	if endsMidLine(file, size) {
		line = append([]byte{'\n'}, line...)
	}
	_, err = file.Write(line)
	return size == 0, errors.Join(err, file.Close())
}

func endsMidLine(file *os.File, size int64) bool {
	var last [1]byte
	_, err := file.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}

func (f files) rotate() error {
	for n := parts - 1; n > 0; n-- {
		if err := os.Rename(f.part(n-1), f.part(n)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (f files) part(n int) string {
	if n == 0 {
		return f.path
	}
	return fmt.Sprint(f.path, ".", n)
}

// Parts returns the files that the log at a path has now, the oldest first.
func Parts(path string) (paths []string) {
	for n := parts - 1; n >= 0; n-- {
		part := files{path: path}.part(n)
		// A file that may not be looked at is kept, so that reading it says so.
		if _, err := os.Stat(part); !errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, part)
		}
	}
	return paths
}
