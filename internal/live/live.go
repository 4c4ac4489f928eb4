// Package live shows the agent's status as it changes, with a bar for each player.
package live

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"evenping/api"

	"golang.org/x/term"
)

// Update is a status, or the reason that there is none.
type Update struct {
	Status api.Status
	Err    error
}

const (
	pipeWidth = 100

	// The other screen, without a cursor. Without wrapping too, since terminals disagree on some characters' widths.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
)

// Show draws each update until they end, ctx ends or the user quits. On anything but a terminal
// it prints one plain frame after another.
func Show(ctx context.Context, in io.Reader, out io.Writer, updates <-chan Update) error {
	v := view{frame: frame{pipeWidth, ascii}}
	if locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))); strings.Contains(locale, "utf") {
		v.glyphs = blocks
	}
	if screen, ok := terminal(out); ok && os.Getenv("TERM") != "dumb" {
		v.colour = os.Getenv("NO_COLOR") == ""
		return v.interact(ctx, in, screen, updates)
	}
	for v.update = range updates {
		text := time.Now().Format(time.DateTime) + "\n"
		for _, l := range v.lines() {
			text += l.render(v.width, false) + "\n"
		}
		if _, err := fmt.Fprintln(out, text); err != nil {
			return err
		}
	}
	return nil
}

func terminal(stream any) (*os.File, bool) {
	file, ok := stream.(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

type view struct {
	frame
	update Update
	colour bool
	height int
	// top is the first line in sight.
	top int
}

func (v *view) lines() []line {
	if v.update.Err != nil {
		return append([]line{{{red, "Waiting for the agent"}}}, wrap(faint, v.update.Err.Error(), v.width)...)
	}
	return v.status(v.update.Status)
}

func (v *view) interact(ctx context.Context, in io.Reader, screen *os.File, updates <-chan Update) error {
	ctx, quit := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer quit()
	resized, keys := make(chan os.Signal, 1), make(chan string)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	if keyboard, ok := terminal(in); ok {
		before, err := term.MakeRaw(int(keyboard.Fd()))
		if err != nil {
			return fmt.Errorf("preparing the terminal: %w", err)
		}
		defer func() { _ = term.Restore(int(keyboard.Fd()), before) }() // fails only if it is gone
		go readKeys(ctx, keyboard, keys)
	}
	fmt.Fprint(screen, enterScreen)
	defer fmt.Fprint(screen, leaveScreen)

	for open := true; open; {
		select {
		case <-ctx.Done():
			return nil
		case v.update, open = <-updates:
		case key := <-keys:
			open = v.press(key)
		case <-resized:
		}
		width, height, _ := term.GetSize(int(screen.Fd()))
		v.width, v.height = cmp.Or(width, 80), cmp.Or(height, 24) // a serial line has no size
		if _, err := fmt.Fprint(screen, v.screen()); err != nil {
			return err
		}
	}
	return nil
}

func readKeys(ctx context.Context, keyboard io.Reader, keys chan<- string) {
	for buffer := make([]byte, 256); ; {
		n, err := keyboard.Read(buffer)
		if err != nil {
			return
		}
		select {
		case keys <- string(buffer[:n]):
		case <-ctx.Done():
			return
		}
	}
}

// press takes all the keys that came together, and reports whether to go on.
func (v *view) press(keys string) bool {
	page := max(v.height-2, 1)
	for key, lines := range map[string]int{"j": 1, "k": -1, "\x1b[B": 1, "\x1b[A": -1, " ": page, "\x1b[6~": page, "\x1b[5~": -page} {
		v.top += lines * strings.Count(keys, key)
	}
	return !strings.ContainsAny(keys, "qQ\x03\x04\x1c") // Ctrl-C, Ctrl-D and Ctrl-\
}

// screen draws every row in place, which does not flicker.
func (v *view) screen() string {
	lines, rows := v.lines(), max(v.height-1, 1)
	v.top = max(min(v.top, len(lines)-rows), 0)
	footer := append(v.legend(), span{faint, "  q quits"})
	if len(lines) > rows {
		footer = append(line{{yellow, fmt.Sprintf("%d-%d of %d, arrows scroll  ", v.top+1, v.top+rows, len(lines))}}, footer...)
	}
	shown := make([]line, rows, rows+1)
	copy(shown, lines[v.top:])

	var out strings.Builder
	for row, l := range append(shown, footer)[:v.height] {
		fmt.Fprintf(&out, "\x1b[%dH\x1b[K%s", row+1, l.render(v.width, v.colour))
	}
	return out.String()
}
