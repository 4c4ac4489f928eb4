// Package live shows the agent's status as it changes, with a bar for each player.
package live

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"evenping/api"

	"golang.org/x/term"
)

// Update is a status, or the reason that there is none.
type Update struct {
	Status api.Status
	Err    error
}

const pipeWidth = 100

// Show draws each update until they end, ctx ends or the user quits. On anything but a terminal
// it prints one plain frame after another.
func Show(ctx context.Context, in io.Reader, out io.Writer, updates <-chan Update) error {
	f := frame{width: pipeWidth, glyphs: localeGlyphs()}
	terminal, ok := asTerminal(out)
	if !ok || os.Getenv("TERM") == "dumb" {
		return printFrames(out, f, updates)
	}
	s := screen{frame: f, colour: os.Getenv("NO_COLOR") == ""}
	return s.run(ctx, in, terminal, updates)
}

func localeGlyphs() glyphs {
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"))
	if strings.Contains(strings.ToLower(locale), "utf") {
		return blocks
	}
	return ascii
}

func asTerminal(inOrOut any) (*os.File, bool) {
	file, ok := inOrOut.(*os.File)
	return file, ok && term.IsTerminal(int(file.Fd()))
}

func printFrames(out io.Writer, f frame, updates <-chan Update) error {
	for update := range updates {
		var text strings.Builder
		fmt.Fprintln(&text, time.Now().Format(time.DateTime))
		for _, l := range f.lines(update) {
			fmt.Fprintln(&text, l.render(f.width, false))
		}
		if _, err := fmt.Fprintln(out, text.String()); err != nil {
			return err
		}
	}
	return nil
}
