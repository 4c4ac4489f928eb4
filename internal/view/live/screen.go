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

	"golang.org/x/term"
)

const (
	// The alternate screen, without a cursor. Without wrapping too, since terminals disagree on some characters' widths.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"

	keyUp       = "\x1b[A"
	keyDown     = "\x1b[B"
	keyPageUp   = "\x1b[5~"
	keyPageDown = "\x1b[6~"
	quitKeys    = "qQ\x03\x04\x1c" // with Ctrl-C, Ctrl-D and Ctrl-\
)

// screen is the view on a terminal, which can be scrolled.
type screen struct {
	frame
	height int
	colour bool

	update Update
	// top is the first line in sight.
	top int
}

// run takes the terminal over, redraws it on every event, and leaves it as it was.
func (s *screen) run(ctx context.Context, in io.Reader, terminal *os.File, updates <-chan Update) error {
	ctx, quit := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer quit()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)

	keys := make(chan string)
	if keyboard, ok := asTerminal(in); ok {
		before, err := term.MakeRaw(int(keyboard.Fd()))
		if err != nil {
			return fmt.Errorf("preparing the terminal: %w", err)
		}
		defer func() { _ = term.Restore(int(keyboard.Fd()), before) }() // fails only if it is gone
		go readKeys(ctx, keyboard, keys)
	}
	fmt.Fprint(terminal, enterScreen)
	defer fmt.Fprint(terminal, leaveScreen)

	for {
		select {
		case <-ctx.Done():
			return nil
		case update, ok := <-updates:
			if !ok {
				return nil
			}
			s.update = update
		case pressed := <-keys:
			if strings.ContainsAny(pressed, quitKeys) {
				return nil
			}
			s.scroll(pressed)
		case <-resized:
		}
		s.fitTo(terminal)
		if _, err := fmt.Fprint(terminal, s.draw()); err != nil {
			return err
		}
	}
}

func readKeys(ctx context.Context, keyboard io.Reader, keys chan<- string) {
	buffer := make([]byte, 256)
	for {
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

// scroll takes all the keys that were read together.
func (s *screen) scroll(pressed string) {
	page := max(s.height-2, 1)
	moves := map[string]int{"j": 1, keyDown: 1, "k": -1, keyUp: -1, " ": page, keyPageDown: page, keyPageUp: -page}
	for key, lines := range moves {
		s.top += lines * strings.Count(pressed, key)
	}
}

// fitTo assumes the usual size for a terminal that has none, such as a serial line.
func (s *screen) fitTo(terminal *os.File) {
	width, height, _ := term.GetSize(int(terminal.Fd()))
	s.width = cmp.Or(width, 80)
	s.height = cmp.Or(height, 24)
}

// draw overwrites every row in place, which does not flicker as clearing the screen would.
func (s *screen) draw() string {
	lines := s.lines(s.update)
	visible := max(s.height-1, 1)
	s.top = max(min(s.top, len(lines)-visible), 0)

	rows := make([]line, visible+1)
	copy(rows, lines[s.top:])
	rows[visible] = s.footer(visible, len(lines))

	var out strings.Builder
	for i, l := range rows[:s.height] {
		fmt.Fprintf(&out, "\x1b[%dH\x1b[K%s", i+1, l.render(s.width, s.colour))
	}
	return out.String()
}

func (s *screen) footer(visible, total int) line {
	var footer line
	if total > visible {
		footer = line{{yellow, fmt.Sprintf("%d-%d of %d, arrows scroll  ", s.top+1, s.top+visible, total)}}
	}
	footer = append(footer, s.legend()...)
	return append(footer, span{faint, "  q quits"})
}
