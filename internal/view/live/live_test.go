package live

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenping/api"
	"evenping/internal/referee/verdict"

	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"
)

func player(name string, base, stamped api.Millis, reason string) api.Player {
	return api.Player{Name: name, Base: &base, Added: stamped, Stamped: stamped, Target: 60, Reason: reason}
}

func match(players ...api.Player) api.Status {
	return api.Status{
		Devices: []api.Device{{Name: "eth0", Backend: "fq", Held: 7}},
		Servers: []api.Server{{Name: "duel", State: api.OK, Target: 60, Players: players}},
	}
}

func draw(status api.Status, f frame) (rows []string) {
	for _, l := range f.status(status) {
		rows = append(rows, l.render(f.width, false))
	}
	return rows
}

func TestBarsShowBaseAndDelayAgainstTheTarget(t *testing.T) {
	lagged := player("dee", 30, 70, "equalized")
	lagged.Added = 30
	status := match(
		player("ann", 10, 50, "equalized"),
		player("bob", 60, 0, "slowest"),
		player("cho", 20, 20, "max_added"),
		lagged,
		player("eve", 400, 0, "above_max_ping"),
		api.Player{Name: "fay", Reason: "measuring"},
	)
	for width, want := range map[int]string{
		80: `eth0  fq, 7 packets held

duel  target 60.0 ms  Not level: spread 360.0 ms, was 390.0
  cho: max_added, at 40.0 ms, 360.0 ms from the others
  eve: above_target, at 400.0 ms, 360.0 ms from the others
NAME                                  BASE  ADDED STAMPED RESULT  WHY
ann  ##+++++++++++++|                 10.0   50.0    50.0   60.0  equalized
bob  ###############|                 60.0    0.0     0.0   60.0  slowest
cho  #####+++++.....|                 20.0   20.0    20.0   40.0  max_added
dee  #######++++++++|++++++++         30.0   30.0    70.0  100.0  equalized
eve  ###############|#############>  400.0    0.0     0.0  400.0  above_max_ping
fay                                      -    0.0     0.0      -  measuring`,
		30: `eth0  fq, 7 packets held

duel  target 60.0 ms
  Not level: spread 360.0 ms,
  was 390.0
  cho: max_added, at 40.0 ms,
  360.0 ms from the others
  eve: above_target, at 400.0
  ms, 360.0 ms from the others
NAME                    RESULT
ann  #++++++++|           60.0
bob  #########|           60.0
cho  ###+++...|           40.0
dee  ####+++++|++++      100.0
eve  #########|#######>  400.0
fay                          -`,
	} {
		if diff := cmp.Diff(want, strings.Join(draw(status, frame{width, ascii}), "\n")); diff != "" {
			t.Errorf("at %d columns:\n%s", width, diff)
		}
	}
}

func TestAPlayerInTroubleIsNotShownAsLevel(t *testing.T) {
	level := []api.Player{player("ann", 10, 50, "equalized"), player("bob", 60, 0, "slowest")}
	const short = "cho  ##########.....................|  "
	for _, test := range []struct {
		player      api.Player
		spread, row string
	}{
		{player("cho", 20, 40, "not_applied"), "spread 40.0 ms, was 50.0", short},
		{player("cho", 20, 40, "not_delayable"), "spread 40.0 ms, was 50.0", short},
		{player("cho", 20, 40, "new_trouble"), "spread 40.0 ms, was 50.0", short},
		{api.Player{Name: "cho", Reason: "unmeasured"}, "Not equalized: spread 0.0 ms, was 50.0", "cho         "},
	} {
		f := frame{92, ascii}
		lines := f.status(match(append(level, test.player)...))
		heading := lines[2].render(f.width, false)
		row := lines[len(lines)-1]
		if !strings.HasSuffix(heading, test.spread) || !strings.HasPrefix(row.render(f.width, false), test.row) {
			t.Errorf("%s\n%s", heading, row.render(f.width, false))
		}
		if reason := row[len(row)-1]; reason != (span{red, test.player.Reason}) {
			t.Errorf("the reason is shown as %+v", reason)
		}
	}
}

func TestANameIsOnlyTextAndKeepsItsColumn(t *testing.T) {
	for _, name := range []string{
		"\x1b[2J\x1b]0;x\a", "a\r\nb\tc", "\u009b2J", "\u202eann",
		"山田太郎の長い名前です本当に", "👨‍👩‍👧🇩🇪", "e\u0301\u0301\u0301", "\xff", "",
	} {
		p := player(name, 10, 50, "equalized")
		p.Note = name
		for width := 1; width <= 130; width++ {
			rows := draw(match(p), frame{width, blocks})
			for _, row := range rows {
				if uniseg.StringWidth(row) > width || strings.ContainsAny(row, "\x1b\a\r\n\t\u009b\u202e") {
					t.Fatalf("%q at %d columns: %q", name, width, row)
				}
			}
			if width >= 30 && width < 76 && uniseg.StringWidth(rows[4]) != width {
				t.Fatalf("%q at %d columns moves the figures: %q", name, width, rows[4])
			}
		}
	}
}

func TestAPipeGetsPlainFrames(t *testing.T) {
	updates := make(chan Update, 3)
	updates <- Update{Status: match(player("ann", 10, 50, "equalized"))}
	updates <- Update{Err: errors.New("it is away")}
	updates <- Update{Status: match(player("bob", 10, 50, "equalized"))}
	close(updates)
	var out strings.Builder
	err := Show(t.Context(), nil, &out, updates)
	if text := out.String(); err != nil || strings.Contains(text, "\x1b") ||
		strings.Count(text, "ann")+strings.Count(text, "it is away")+strings.Count(text, "bob") != 3 {
		t.Errorf("%v\n%s", err, text)
	}
}

func openTerminal(t *testing.T) (user, program *os.File) {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	user = os.NewFile(uintptr(fd), "ptmx")
	unlockErr := unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	n, numberErr := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	program, openErr := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	if err := errors.Join(unlockErr, numberErr, openErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		user.Close()
		program.Close()
	})
	return user, program
}

func TestATerminalScrollsResizesAndIsRestored(t *testing.T) {
	t.Setenv("TERM", "xterm")
	var players []api.Player
	for i := range 30 {
		players = append(players, player(fmt.Sprint("p", i), 10, 50, "equalized"))
	}
	for _, noColor := range []string{"", "1"} {
		t.Setenv("NO_COLOR", noColor)
		user, program := openTerminal(t)
		fd := int(program.Fd())
		seen := ""
		await := func(text string) {
			t.Helper()
			_ = user.SetReadDeadline(time.Now().Add(20 * time.Second))
			from := len(seen)
			buffer := make([]byte, 4096)
			for !strings.Contains(seen[from:], text) {
				n, err := user.Read(buffer)
				seen += string(buffer[:n])
				if err != nil {
					t.Fatalf("no %q in %q: %v", text, seen[from:], err)
				}
			}
		}
		resize := func(rows uint16) {
			_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: 80})
			_ = syscall.Kill(os.Getpid(), syscall.SIGWINCH)
		}
		before, _ := unix.IoctlGetTermios(fd, unix.TCGETS)
		resize(10)
		updates := make(chan Update)
		ended := make(chan error, 1)
		go func() { ended <- Show(t.Context(), program, program, updates) }()

		updates <- Update{Status: match(players...)}
		await("1-9 of 34")
		_, _ = user.WriteString("\x1b[B")
		await("2-10 of 34")
		resize(20)
		await("2-20 of 34")
		updates <- Update{Err: errors.New("it is away")}
		await("it is away")
		_, _ = user.WriteString("\x03")
		await(leaveScreen)

		err := <-ended
		if after, _ := unix.IoctlGetTermios(fd, unix.TCGETS); err != nil || *after != *before {
			t.Errorf("%v: the terminal was %v, and is %v", err, before, after)
		}
		if strings.Contains(seen, "\x1b[m") != (noColor == "") {
			t.Errorf("NO_COLOR=%s: %q", noColor, seen)
		}
	}
}

func TestUnderTeamsTheHeadlineIsAboutTheTeams(t *testing.T) {
	status := match(player("ann", 10, 60, "equalized"), player("bob", 40, 0, "slowest"), player("cho", 100, 0, "slowest"))
	server := &status.Servers[0]
	for i, team := range []string{"red", "blue", "blue"} {
		server.Players[i].Team = team
	}
	server.Teams = verdict.Teams(server.Players)
	server.Warnings = []string{"the match is not level"}
	for policy, want := range map[string]string{
		"teams":   "duel  target 60.0 ms  Level: teams 0.0 ms apart, were 60.0",
		"highest": "duel  target 60.0 ms  Not level: spread 60.0 ms, was 90.0",
	} {
		server.Policy = policy
		want += "\n  warning: the match is not level\n"
		const means = "\n  team means: blue 70.0 ms (base 70.0), red 70.0 ms (base 10.0)\n"
		got := strings.Join(draw(status, frame{80, ascii}), "\n")
		if !strings.Contains(got, want) || !strings.Contains(got, means) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}
