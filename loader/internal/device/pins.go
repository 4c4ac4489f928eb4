package device

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"evenping/loader/internal/program"
)

const (
	bpffs   = "/sys/fs/bpf"
	pinRoot = bpffs + "/evenping"
)

// pinDir names the network namespace too, since several can share one bpffs.
func (d *Device) pinDir() string {
	var namespace unix.Stat_t
	_ = unix.Stat("/proc/thread-self/ns/net", &namespace) // without /proc, the device alone must do
	name := strings.ReplaceAll(d.name, ".", "_")          // bpffs forbids dots
	return filepath.Join(pinRoot, fmt.Sprintf("%s@%d", name, namespace.Ino))
}

// CheckPins returns why this process could not pin maps, or nil.
func CheckPins() error {
	// A service may see its own directory, and nothing else of the file system.
	for _, dir := range []string{pinRoot, bpffs} {
		if !isBPFFS(dir) {
			continue
		}
		if err := unix.Faccessat(unix.AT_FDCWD, dir, unix.W_OK|unix.X_OK, unix.AT_EACCESS); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		return nil
	}
	return fmt.Errorf("no bpffs is mounted at %s", bpffs)
}

func isBPFFS(dir string) bool {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return err == nil && uint32(stat.Type) == unix.BPF_FS_MAGIC
}

// Pin lets the next agent find the maps. The delays work without that, so a failure is only reported.
func (d *Device) Pin() {
	err := d.writePins()
	d.pinned = err == nil
	if err != nil {
		d.notify("the maps are not pinned, so a restart ends the delays: %v", err)
	}
}

// writePins pins the program last: while it is the filter's, the maps beside it are complete and in use.
func (d *Device) writePins() error {
	if err := CheckPins(); err != nil {
		return err
	}
	dir := d.pinDir()
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, m := range d.maps() {
		if err := m.Pin(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return d.objects.Programs[program.Egress].Pin(filepath.Join(dir, program.Egress))
}

// openPinnedMap opens a map of the program that an earlier agent has left attached.
func (d *Device) openPinnedMap(name string) (*ebpf.Map, error) {
	pinned, err := ebpf.LoadPinnedProgram(filepath.Join(d.pinDir(), program.Egress), nil)
	if err != nil {
		return nil, err
	}
	defer pinned.Close()
	info, err := pinned.Info()
	if err != nil {
		return nil, err
	}
	id, _ := info.ID()
	if d.leftovers == nil || id != d.leftovers.program {
		return nil, errors.New("the pins are not those of the attached program")
	}
	return ebpf.LoadPinnedMap(filepath.Join(d.pinDir(), name), nil)
}

func (d *Device) unpin() error {
	dir := d.pinDir()
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	err := os.RemoveAll(dir)
	_ = os.Remove(pinRoot) // fails while another agent has pins there
	return err
}
