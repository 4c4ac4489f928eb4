package browser

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"evenping/api"
	"evenping/internal/view/page"
	"evenping/test/internal/rig"
)

// playerAt is raised to the target, if they are below it.
func playerAt(slot int, name string, base, target api.Millis) api.Player {
	p := api.Player{
		Slot: slot, Name: name, Addr: netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(slot)}), 40000),
		Base: &base, Target: target, Added: max(0, target-base), Stamped: max(0, target-base),
		Reason: "equalized", Note: "a note on 192.0.2.1",
	}
	if base > target+5 {
		p.Reason = "above_target"
	}
	return p
}

// tournament is its servers at some second. In the duel, bob's line is worse from 200 s to 225 s.
func tournament(second int) api.Status {
	random := rand.New(rand.NewPCG(1, uint64(second)))
	near := func(ms api.Millis) api.Millis { return ms + api.Millis(random.Float64()*0.8-0.4) }
	bob := near(71)
	if second >= 200 && second < 225 {
		bob = near(110)
	}
	caster := playerAt(2, "caster", near(129), 0)
	caster.Reason = "spectator"
	duel := api.Server{Name: "duel", State: api.OK, Target: 72, Locked: true, Players: []api.Player{
		playerAt(0, "ann", near(12), 72), playerAt(1, "bob", bob, 72), caster,
	}}
	duel.Match = "Grand final"
	duel.Map = "aggressor"

	ctf := api.Server{Name: "ctf", State: api.OK, Policy: "teams", Target: 60}
	for slot, name := range []string{"Mara", "Theo", "Ines", "Kofi", "Yuki", "Oskar"} {
		p := playerAt(slot, name, near([]api.Millis{14, 25, 38, 35, 55, 90}[slot]), 60)
		p.Team = "red"
		if slot >= 3 {
			p = playerAt(slot, name, *p.Base, *p.Base)
			p.Team = "blue"
		}
		ctf.Players = append(ctf.Players, p)
	}

	hostile := api.Server{Name: markupNames[0], State: api.OK, Target: 90, Error: "reading 192.0.2.1"}
	hostile.Match = markupNames[1]
	hostile.Map = markupNames[2]
	for slot, name := range hostileNames {
		hostile.Players = append(hostile.Players, playerAt(slot, name, near(api.Millis(10+slot*17)), 90))
	}
	hostile.Players = append(hostile.Players, api.Player{Slot: 20, Name: "join 192.0.2.7", Reason: "measuring"})

	unnamed := api.Server{Name: "192.0.2.1:27963", State: api.Down, Error: "nothing listens on 192.0.2.1:27963"}
	return api.Status{Servers: []api.Server{duel, ctf, hostile, unnamed}}
}

// served is the page of a tournament that is five minutes old.
type served struct {
	url    string
	stop   func()
	second atomic.Int64
}

func servePage(t *testing.T) *served {
	t.Helper()
	s := &served{}
	status := func() api.Status { return tournament(int(s.second.Add(1))) }
	site := page.New()
	for range 300 {
		site.Sample(status())
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	s.url = fmt.Sprintf("http://%s/", listener.Addr())
	s.stop = site.Serve(listener, status)
	t.Cleanup(s.stop)
	return s
}

func TestThePageShowsHostileNamesAsTextAndNoAddress(t *testing.T) {
	b := newTab(t)
	s := servePage(t)
	for _, screen := range []screen{phone, desktop} {
		b.open(screen, "dark", s.url, "")
		b.awaitText("ann", "Server 4")
		b.open(screen, "dark", s.url, evaluate[string](b, `document.querySelectorAll("nav a")[2].search`))
		b.awaitText(append([]string{"(no name)", "being measured", "Not level"}, markupNames...)...)
		b.screenshot("page-hostile-" + screen.name)
		b.wantHarmless(screen)
		b.wantRowsApart()
		if html := evaluate[string](b, "document.documentElement.outerHTML"); strings.Contains(html, "192.0.2") {
			t.Errorf("an address is in %s", html)
		}
	}
}

// wantRowsApart checks that no name covers a bar or a figure.
func (b *tab) wantRowsApart() {
	b.t.Helper()
	const overlaps = `[...document.querySelectorAll(".player")].filter((row) => {
		const [name, ...others] = [".name", ".bar", ".sum > *"].map((s) => row.querySelector(s).getBoundingClientRect());
		return others.some((o) => name.right > o.left && name.left < o.right && name.bottom > o.top && name.top < o.bottom);
	}).length`
	if n := evaluate[int](b, overlaps); n > 0 {
		b.t.Errorf("%d names overlap their rows", n)
	}
}

// wantBars measures the first player's bar in pixels, and takes the mark of the target for 72 ms.
func (b *tab) wantBars(own, added float64) {
	b.t.Helper()
	got := evaluate[[]float64](b, `(() => {
		const [own, added, target] = [...document.querySelector(".bar").children].map((e) => e.getBoundingClientRect());
		return [own.width, added.width].map((width) => 72 * width / (target.left + 1 - own.left));
	})()`)
	if math.Abs(got[0]-own) > 1 || math.Abs(got[1]-added) > 1 {
		b.t.Errorf("the bar shows %.1f ms, want %g and %g", got, own, added)
	}
}

func TestThePageDrawsBarsAndAChart(t *testing.T) {
	b := newTab(t)
	s := servePage(t)
	for screen, theme := range map[screen]string{phone: "light", desktop: "dark"} {
		b.open(screen, theme, s.url, "")
		b.awaitText("Level", "ann 12 + 60 = 72 ms", "bob 71 + 1 = 72 ms", "caster spectator", "−4:00")
		if peak := evaluate[string](b, `document.querySelector(".peak").innerText`); peak != "bob" {
			t.Errorf("the chart's peak is named %q", peak)
		}
		b.wantBars(12, 60)
		b.screenshot("page-duel-" + screen.name)
		b.wantHarmless(screen)

		b.open(screen, theme, s.url, "?server=ctf")
		b.awaitText("Level", "Team gap now", "Oskar 90 + 0 = 90 ms")
		b.screenshot("page-teams-" + screen.name)
		b.wantHarmless(screen)
	}
	b.withoutColour()
	b.screenshot("page-teams-without-colour")
}

func TestThePageIsLiveAndSaysWhenItIsNot(t *testing.T) {
	b := newTab(t)
	s := servePage(t)
	b.open(desktop, "dark", s.url, "?server=duel")
	b.awaitText("Level")
	s.second.Store(199)
	b.awaitText("Not level", "bob above the target 110 + 0 = 110 ms")

	// bob's line has been high once before. The polls must have added the second time, and lost no point.
	const bobsLine = `document.querySelectorAll("path.result")[1].getAttribute("d").slice(1).split("L")
		.map((point) => Number(point.split(" ")[1]))`
	heights := evaluate[[]float64](b, bobsLine)
	rises := 0
	for i := 1; i < len(heights); i++ {
		if heights[i] < heights[i-1]-20 {
			rises++
		}
	}
	if len(heights) != 300 || rises != 2 {
		t.Errorf("the chart has %d points and %d rises", len(heights), rises)
	}
	b.withoutColour()
	b.screenshot("page-incident-without-colour")
	b.wantHarmless(desktop)

	s.stop()
	b.awaitText("No live data")
	b.screenshot("page-stale")
}

func TestTheOverlayIsTransparentAndShowsOnlyThePlayers(t *testing.T) {
	b := newTab(t)
	s := servePage(t)
	source := screen{"overlay", 640, 480, 1}
	b.withoutBackground()
	b.open(source, "light", s.url, "overlay?server=duel")
	b.awaitText("Level", "ann 12 + 60 = 72 ms")
	b.wantBars(12, 60)
	if text := evaluate[string](b, "document.body.innerText"); strings.Contains(text, "caster") {
		t.Errorf("the overlay has %s", text)
	}
	picture := b.screenshot("overlay-duel")
	_, _, _, outside := picture.At(2, 2).RGBA()
	_, _, _, panel := picture.At(320, 16).RGBA()
	if outside != 0 || panel == 0 || panel == math.MaxUint16 {
		t.Errorf("the opacity is %d outside the panel, and %d in it", outside, panel)
	}

	b.open(source, "dark", s.url, "overlay?server="+url.QueryEscape(markupNames[0]))
	b.awaitText(markupNames...)
	b.screenshot("overlay-hostile")
	b.wantHarmless(source)
	b.wantRowsApart()
}
