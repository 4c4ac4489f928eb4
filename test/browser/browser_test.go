// Package browser tests the page for players and casters, and the report, in Chromium.
package browser

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"evenping/test/internal/rig"
)

// screenshotsVariable names a directory to keep the screenshots in.
const screenshotsVariable = "EVENPING_TEST_SCREENSHOTS"

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// hostileNames try to become markup or script, to turn the text around, and to break the layout.
var hostileNames = []string{
	`<img src=x onerror=alert(1)>`,
	`</script><script>alert(2)</script>`,
	`"'><svg onload=alert(3)>&amp;{{.}}`,
	"\u202eevil\u2066 שלום",
	strings.Repeat("W", 60),
	"Z" + strings.Repeat("\u0351\u036b\u0343\u0334\u0319", 8) + "algo",
	"",
}

// The first of those must be shown letter for letter.
var markupNames = hostileNames[:3]

type screen struct {
	name          string
	width, height int64
	scale         float64
}

var (
	phone   = screen{"phone", 360, 740, 2}
	desktop = screen{"desktop", 1280, 800, 1}
)

// tab is a browser that fails the test on a dialog, an error in the console, or a request to another site.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu sync.Mutex
	// site starts every URL that may be requested.
	site     string
	requests int
	troubles []string
}

func newTab(t *testing.T) *tab {
	t.Helper()
	rig.NeedSlow(t, "chromium", "ip")
	// The tests have a network namespace of their own, so the browser can reach nothing but them.
	rig.Must(t, exec.Command("ip", "link", "set", "lo", "up").Run())

	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, endBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(endBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	rig.Must(t, chromedp.Do(ctx))

	b := &tab{t: t, ctx: ctx}
	rig.Must(t, chromedp.Listen(ctx, b.watch))
	return b
}

func (b *tab) watch(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *cdppage.EventJavascriptDialogOpening:
		b.troubles = append(b.troubles, "a script opened a dialog: "+e.Message)
	case *runtime.EventExceptionThrown:
		b.troubles = append(b.troubles, e.ExceptionDetails.Exception.Description)
	case *runtime.EventConsoleAPICalled:
		b.troubles = append(b.troubles, fmt.Sprint("the console has: ", e.Args[0].Description))
	case *cdplog.EventEntryAdded:
		if e.Entry.Level == "error" {
			b.troubles = append(b.troubles, e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		b.requests++
		if url := e.Request.URL; !strings.HasPrefix(url, b.site) && !strings.HasPrefix(url, "data:") {
			b.troubles = append(b.troubles, "it requested "+url)
		}
	}
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	rig.Must(b.t, err)
	return result
}

func call[P any](b *tab, command cdp.Command[P, cdp.Empty], params P) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, command, params)
	rig.Must(b.t, err)
}

func evaluate[T any](b *tab, script string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](script))
}

// open shows site+path. The theme is "dark" or "light".
func (b *tab) open(s screen, theme, site, path string) {
	b.t.Helper()
	b.mu.Lock()
	b.site = site
	b.mu.Unlock()
	call(b, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
		Width: s.width, Height: s.height, DeviceScaleFactor: s.scale, Mobile: s == phone,
	})
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
	})
	run(b, chromedp.Navigate(site+path))
}

// awaitText waits until a viewer can read all the parts.
func (b *tab) awaitText(parts ...string) {
	b.t.Helper()
	rig.Eventually(b.t, 20*time.Second, func() error {
		text := strings.Join(strings.Fields(evaluate[string](b, "document.body.innerText")), " ")
		for _, part := range parts {
			if !strings.Contains(text, part) {
				return fmt.Errorf("no %q in: %s", part, text)
			}
		}
		return nil
	})
}

// wantHarmless checks that no name has become an element, and that none makes the page wider than the screen.
func (b *tab) wantHarmless(s screen) {
	b.t.Helper()
	const injected = `document.querySelectorAll("img, body script, [onerror], [onload], form, button, input").length`
	if n := evaluate[int](b, injected); n > 0 {
		b.t.Errorf("%s: %d elements that the page does not have by itself", s.name, n)
	}
	if width := evaluate[int64](b, "document.documentElement.scrollWidth"); width > s.width {
		b.t.Errorf("%s: the page is %d pixels wide", s.name, width)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.requests == 0 {
		b.t.Error("no request was seen, so none to another site would be")
	}
	for _, trouble := range b.troubles {
		b.t.Errorf("%s: %s", s.name, trouble)
	}
	b.troubles = nil
}

// withoutColour shows everything from now on as a viewer without colour vision sees it.
func (b *tab) withoutColour() {
	b.t.Helper()
	call(b, emulation.SetEmulatedVisionDeficiency, emulation.SetEmulatedVisionDeficiencyParams{Type: "achromatopsia"})
}

// withoutBackground takes away the white that a browser puts behind a page, as streaming software does.
func (b *tab) withoutBackground() {
	b.t.Helper()
	// The typed command would leave out an alpha of 0.
	command := cdp.Command[map[string]any, cdp.Empty]{Method: emulation.SetDefaultBackgroundColorOverride.Method}
	call(b, command, map[string]any{"color": map[string]int{"r": 0, "g": 0, "b": 0, "a": 0}})
}

func (b *tab) screenshot(name string) image.Image {
	b.t.Helper()
	data := run(b, chromedp.FullScreenshot(100))
	if dir := os.Getenv(screenshotsVariable); dir != "" {
		rig.Must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), data, 0o644))
	}
	picture, err := png.Decode(bytes.NewReader(data))
	rig.Must(b.t, err)
	return picture
}
