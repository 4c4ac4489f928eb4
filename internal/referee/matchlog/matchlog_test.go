package matchlog

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"evenping/api"

	"github.com/google/go-cmp/cmp"
)

var (
	ann = netip.MustParseAddrPort("198.51.100.10:40000")
	bob = netip.MustParseAddrPort("[2001:db8::11]:40000")
)

func match(stamped api.Millis) api.Status {
	return api.Status{
		Version: "1.0", Devices: []api.Device{{Name: "eth0", Backend: "fq"}},
		Servers: []api.Server{{Name: "duel", State: api.OK, Policy: "highest", Target: 60, Players: []api.Player{
			{Slot: 0, Name: "ann", Addr: ann, Base: new(api.Millis(10)), Added: 50, Stamped: stamped, Reason: "equalized"},
			{Slot: 1, Name: "bob", Addr: bob, Base: new(api.Millis(60)), Reason: "slowest"},
		}}},
	}
}

func options(t *testing.T) Options {
	return Options{Path: filepath.Join(t.TempDir(), "logs", "match.jsonl"), MaxSize: 1 << 20}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// play records a status a second, on synctest's clock.
func play(l *Log, seconds int, status func(second int) api.Status) {
	for second := range seconds {
		l.Record(status(second))
		time.Sleep(time.Second)
	}
}

func moving(second int) api.Status { return match(api.Millis(second)) }

type contents struct {
	samples  []Sample
	commands []CommandRecord
	devices  []Device
	gaps     []Record
	damaged  []int
}

func read(path string) (c contents) {
	c.damaged = must(Read(bytes.NewReader(must(os.ReadFile(path))), func(r Record) {
		switch {
		case r.Sample != nil:
			c.samples = append(c.samples, *r.Sample)
		case r.Command != nil:
			c.commands = append(c.commands, *r.Command)
		case r.Device != nil:
			c.devices = append(c.devices, *r.Device)
		case r.Gap != nil:
			c.gaps = append(c.gaps, r)
		}
	}))
	return c
}

func TestOnlyChangesAreWritten(t *testing.T) {
	for name, test := range map[string]struct {
		status           func(int) api.Status
		samples, devices int
	}{
		"an idle server": {func(second int) api.Status {
			s := match(0)
			s.Servers[0].Players = nil
			s.Servers[0].Polls = uint64(second)
			s.Devices[0].Held = uint64(second)
			return s
		}, 1, 1},
		"idle connections": {func(second int) api.Status {
			s := match(0)
			s.Servers[0].Players = []api.Player{{Slot: second, Reason: "idle"}}
			return s
		}, 1, 1},
		"a calm match":   {func(second int) api.Status { return match(50 + api.Millis(second%2)/2) }, 12, 1},
		"a moving delay": {moving, 60, 1},
		"a second of silence and a fault": {func(second int) api.Status {
			s := match(0)
			s.Servers[0].Players = nil
			if second == 7 {
				s.Servers[0].State = api.Silent
				s.Devices[0].Fault = "fq is gone"
			}
			return s
		}, 3, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			opts := options(t)
			l := must(Open(opts))
			play(l, 60, test.status)
			l.Close()
			if got := read(opts.Path); len(got.samples) != test.samples || len(got.devices) != test.devices {
				t.Errorf("%s: %d samples and %d device records", name, len(got.samples), len(got.devices))
			}
		})
	}
}

func TestAddressesAreMaskedAlikeEverywhereAndThroughARestart(t *testing.T) {
	status := match(50)
	status.ConfigError = `exempt: "198.51.100.0/33"`
	status.Devices[0].Fault = "2001:db8::11 is routed elsewhere"
	status.Servers[0].Error = "no room for [2001:db8::11]:40000"
	status.Servers[0].Players[0].Note = "behind 198.51.100.10."
	status.Lags = []api.Lag{
		{Addr: netip.MustParseAddrPort("[::ffff:198.51.100.10]:0"), Delay: 20},
		{Addr: bob, Scope: api.Scope{Server: "other"}, Delay: 30},
	}
	for _, keep := range []bool{false, true} {
		opts := options(t)
		opts.Addresses = keep
		for range 2 {
			l := must(Open(opts))
			l.Record(status)
			l.Command(Command{By: "alice (uid 1000)", Action: SetLag, Addr: ann, Value: 20 * time.Millisecond})
			l.Close()
		}
		text := string(must(os.ReadFile(opts.Path)))
		got := read(opts.Path)
		if strings.Contains(text, "198.51") != keep || strings.Contains(text, "db8:") != keep {
			t.Errorf("addresses = %t:\n%s", keep, text)
		}
		players := got.samples[0].Players
		lags := got.samples[1].Lags
		if players[0].Addr == players[1].Addr || got.commands[1].Client != players[0].Client ||
			len(lags) != 1 || !lags[0].Covers(players[0].Client) {
			t.Errorf("the lag cannot be told to be ann's:\n%s", text)
		}
	}
}

func TestProseLosesItsAddressesAndNothingElse(t *testing.T) {
	m := mask("key")
	aliases := strings.NewReplacer("V4", m.addr(ann.Addr()), "V6", m.addr(bob.Addr()))
	for text, want := range map[string]string{
		"udp 198.51.100.10:1->198.51.100.10:2: refused": "udp V4:1->V4:2: refused",
		"to 2001:db8::11: no route":                     "to V6: no route",
		"[2001:DB8:0:0:0:0:0:11]:5, 2001:db8::11.":      "[V6]:5, V6.",
		"addr:2001:db8::11 ip:198.51.100.10:7":          "addr:V6 ip:V4:7",
		"::ffff:198.51.100.10 and 2001:db8::11%eth0":    "V4 and V6%eth0",
		"at 12:30:01, handle 6570:, Linux 6.1.0":        "at 12:30:01, handle 6570:, Linux 6.1.0",
	} {
		if got := m.text(text); got != aliases.Replace(want) {
			t.Errorf("%q became %q", text, got)
		}
	}
	if m.addr(ann.Addr()) == mask("other").addr(ann.Addr()) {
		t.Error("an alias does not depend on the key")
	}
}

func TestRotationBoundsTheSizeAndKeepsTheNewest(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	synctest.Test(t, func(t *testing.T) {
		opts := options(t)
		opts.MaxSize = 20_000
		l := must(Open(opts))
		play(l, 300, moving)
		l.Close()

		var (
			total   int64
			stamped []api.Millis
		)
		for _, path := range slices.Backward(must(filepath.Glob(opts.Path + "*"))) {
			info := must(os.Stat(path))
			part := read(path)
			total += info.Size()
			if info.Mode() != 0o640 || len(part.devices) == 0 && path != opts.Path {
				t.Errorf("%s has mode %s and %d device records", path, info.Mode(), len(part.devices))
			}
			for _, s := range part.samples {
				stamped = append(stamped, s.Players[0].Stamped)
			}
		}
		if total > opts.MaxSize || total < opts.MaxSize*2/3 {
			t.Errorf("the files hold %d bytes", total)
		}
		if n := len(stamped); !slices.IsSorted(stamped) || stamped[n-1] != 299 || int(stamped[0]) != 300-n {
			t.Errorf("the samples are %v", stamped)
		}
	})
}

// faultyDisk is a disk whose writes can be made to fail or hang.
type faultyDisk struct {
	files
	mu      sync.Mutex
	trouble func(line []byte) error
}

func (d *faultyDisk) set(trouble func([]byte) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.trouble = trouble
}

func (d *faultyDisk) append(line []byte) (bool, error) {
	d.mu.Lock()
	trouble := d.trouble
	d.mu.Unlock()
	if trouble != nil {
		if err := trouble(line); err != nil {
			return false, err
		}
	}
	return d.files.append(line)
}

func TestABadDiskBlocksNobodyAndLeavesAGap(t *testing.T) {
	for _, why := range []error{syscall.ENOSPC, errStalled} {
		synctest.Test(t, func(t *testing.T) {
			opts := options(t)
			notices := make(chan error, 100)
			recovered := make(chan struct{})
			opts.Notify = func(err error) { notices <- err }
			d := &faultyDisk{files: files{opts.Path, opts.MaxSize}}
			l := must(open(opts, d))
			start := time.Now()
			play(l, 10, moving)

			var cut sync.Once
			d.set(func(line []byte) error {
				if why == errStalled { //nolint:errorlint // the table's own
					<-recovered
					return nil
				}
				cut.Do(func() { must(d.files.append(line[:len(line)/2])) })
				return why
			})
			play(l, 50, moving)
			for range maxCommands + 3 {
				l.Command(Command{Action: "pause"})
			}
			play(l, 10, moving)
			d.set(nil)
			close(recovered)
			play(l, 10, func(int) api.Status { return match(77) })
			l.Close()

			got := read(opts.Path)
			if took := time.Since(start); took != 80*time.Second || len(notices) != 1 {
				t.Errorf("%v: 80 s took %s, with %d notices", why, took, len(notices))
			}
			last := got.samples[len(got.samples)-1]
			if len(got.gaps) != 1 || len(got.commands) != maxCommands || last.Players[0].Stamped != 77 {
				t.Fatalf("%v: %d gaps, %d commands, %d samples", why, len(got.gaps), len(got.commands), len(got.samples))
			}
			want := Gap{From: start.Add(10 * time.Second).UTC(), Why: why.Error(), Commands: 3}
			damaged := 1
			if why == errStalled { //nolint:errorlint // as above
				want.From = want.From.Add((1 + maxStatuses) * time.Second)
				damaged = 0
			}
			diff := cmp.Diff(want, *got.gaps[0].Gap)
			if diff != "" || got.gaps[0].Time.Sub(start) != 70*time.Second || len(got.damaged) != damaged {
				t.Errorf("%v: the gap ends at %s, with lines %v damaged\n%s", why, got.gaps[0].Time, got.damaged, diff)
			}
		})
	}
}

func TestCloseGivesUpOnAHungDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := options(t)
		recovered := make(chan error)
		hang := func([]byte) error { return <-recovered }
		l := must(open(opts, &faultyDisk{files: files{opts.Path, opts.MaxSize}, trouble: hang}))
		start := time.Now()
		l.Command(Command{Action: Stop})
		l.Close()
		l.Record(match(0))
		if took := time.Since(start); took != diskTimeout {
			t.Errorf("it took %s", took)
		}
		close(recovered)
		<-l.stopped
	})
}

func TestAnUnusablePathIsRefused(t *testing.T) {
	for path, want := range map[string]string{t.TempDir(): "not a regular file", "matchlog.go/log": "not a directory"} {
		if _, err := Open(Options{Path: path, MaxSize: 1}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestASampleOfAFullTCPServerIsReadWhole(t *testing.T) {
	const players = 4096
	status := match(0)
	player := status.Servers[0].Players[1]
	player.Name = bob.String()
	player.Note = strings.Repeat("a note ", 30)
	status.Servers[0].Players = slices.Repeat([]api.Player{player}, players)

	synctest.Test(t, func(t *testing.T) {
		opts := options(t)
		opts.MaxSize = 100 << 20
		l := must(Open(opts))
		l.Record(status)
		l.Close()
		if got := read(opts.Path); len(got.damaged) > 0 || len(got.samples) != 1 || len(got.samples[0].Players) != players {
			t.Errorf("%d samples, and the lines %v are damaged", len(got.samples), got.damaged)
		}
	})
}
