package browser

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"evenping/api"
	"evenping/internal/referee/matchlog"
	"evenping/internal/view/page"
	"evenping/test/internal/rig"
)

const longMatchName = "Winter Championship 2026, upper bracket final: Team Liquid against Fnatic, map 3"

var tenNames = []string{
	"TeamLiquid.Rapha", "TeamLiquid.DaHanG", "TeamLiquid.Cypher", "TeamLiquid.Cooller", "TeamLiquid.toxjq",
	"fnatic.k1llsen", "fnatic.Av3k", "fnatic.Strenx", "fnatic.Spart1e", "fnatic.Vo0",
}

// fiveAgainstFive has teams whose means meet at 60 ms.
func fiveAgainstFive(name string) api.Server {
	server := api.Server{Name: name, State: api.OK, Policy: "teams", Target: 60, Locked: true, Map: "aggressor"}
	for slot, name := range tenNames {
		p := playerAt(slot, name, api.Millis(11+5*slot), 60)
		p.Team = []string{"red", "blue"}[slot/5]
		p.Source = "wire"
		p.Reported = new(api.Millis(148))
		p.Jitter = new(api.Millis(10 + slot))
		p.Loss = new(20.5)
		server.Players = append(server.Players, p)
	}
	return server
}

func serveServers(t *testing.T, servers ...api.Server) (url string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	t.Cleanup(page.New().Serve(listener, func() api.Status { return api.Status{Servers: servers} }))
	return fmt.Sprintf("http://%s/", listener.Addr())
}

// wantWhole checks that some elements exist, and that no part of them is cut off or lies beside the screen.
func (b *tab) wantWhole(selector string) {
	b.t.Helper()
	cut := evaluate[[]string](b, fmt.Sprintf(`(() => {
		const all = [...document.querySelectorAll(%q)].filter((e) => e.getClientRects().length);
		const isCut = (e) => {
			const box = e.getBoundingClientRect();
			for (let outer = e; outer !== document.body; outer = outer.parentElement) {
				const frame = outer.getBoundingClientRect();
				const outside = box.right > frame.right + 1 || box.bottom > frame.bottom + 1 || box.top < frame.top - 1;
				if (getComputedStyle(outer).overflow !== "visible" && (outside || outer.scrollWidth > outer.clientWidth + 1)) {
					return true;
				}
			}
			const root = document.documentElement;
			return box.left < 0 || box.right > root.clientWidth || root.matches(".overlay") && box.bottom > innerHeight;
		};
		return all.length ? all.filter(isCut).map((e) => e.textContent) : ["there is none"];
	})()`, selector))
	if len(cut) > 0 {
		b.t.Errorf("%s is not whole: %.300q", selector, strings.Join(cut, " | "))
	}
}

func TestTheOverlayShowsEveryPlayerOrSaysHowManyItLacks(t *testing.T) {
	b := newTab(t)
	named := fiveAgainstFive("named")
	named.Match = longMatchName
	for i := range 3 {
		named.Players[i].Reason = "measuring" // a remark takes a line
	}
	unnamed := fiveAgainstFive("Main stage")
	unnamed.Match = "0a1b2c3d"
	unnamed.MatchID = unnamed.Match
	crowded := api.Server{Name: "crowded", State: api.OK, Target: 60}
	for slot := range 70 {
		crowded.Players = append(crowded.Players, playerAt(slot, fmt.Sprint("player ", slot), 20, 60))
	}
	url := serveServers(t, named, unnamed, crowded)

	source := screen{"overlay", 640, 480, 1}
	for server, title := range map[string]string{"named": longMatchName, "Main+stage": "Main stage"} {
		b.open(source, "dark", url, "overlay?server="+server)
		b.awaitText(append([]string{title}, tenNames...)...)
		b.screenshot("overlay-5v5-" + server)
		b.wantWhole("bdi, .sum, .bar, .legend")
		b.wantRowsApart()
		b.wantHarmless(source)
	}

	b.open(source, "dark", url, "overlay?server=crowded")
	b.awaitText("player 0")
	shown := evaluate[int](b, `document.querySelectorAll(".player").length`)
	b.awaitText(fmt.Sprintf("and %d more", 70-shown))
	b.screenshot("overlay-crowded")
	b.wantWhole("bdi, .sum, .more")
	if shown < 16 {
		t.Errorf("only %d players are shown", shown)
	}
}

func TestOnAPhoneThePageShowsWholeNamesAndTheCurrentServer(t *testing.T) {
	b := newTab(t)
	servers := []api.Server{{Name: "eu:1", State: api.OK}}
	for i := range 12 {
		server := fiveAgainstFive(fmt.Sprint("Winter Championship Frankfurt ", i+1))
		server.Match = longMatchName
		servers = append(servers, server)
	}
	b.open(phone, "light", serveServers(t, servers...), "?server=Winter+Championship+Frankfurt+11")
	b.awaitText(append([]string{"eu:1", "Frankfurt 12", longMatchName, "…Rapha"}, tenNames...)...)
	b.screenshot("page-5v5-phone")
	b.wantWhole(`nav [aria-current="page"] bdi`)
	b.wantWhole("#board bdi, .sum")
	b.wantHarmless(phone)
}

// writeTeamsReport reports ten minutes of a 5 v 5 in which every column has its widest content.
func writeTeamsReport(t *testing.T) (dir string) {
	t.Helper()
	var log bytes.Buffer
	start := time.Date(2026, 3, 7, 19, 0, 0, 0, time.UTC)
	write := func(second int, r matchlog.Record) {
		r.Version = matchlog.Version
		r.Time = start.Add(time.Duration(second) * time.Second)
		rig.Must(t, json.NewEncoder(&log).Encode(r))
	}
	server := fiveAgainstFive("Winter Championship Frankfurt 11")
	server.Match = longMatchName
	match := api.MatchRecord{ID: "0a1b2c3d", Name: server.Match, Server: server.Name, Start: start, Target: 60}
	write(0, matchlog.Record{Command: &matchlog.CommandRecord{Action: matchlog.MatchStart, Match: &match}})
	lag := api.Lag{Addr: server.Players[1].Addr, Delay: 125}
	for second := range 600 {
		sample := matchlog.NewSample(server, nil)
		if second >= 200 && second < 290 {
			sample = matchlog.NewSample(server, []api.Lag{lag})
			sample.Players[1].Stamped += lag.Delay
		}
		if second == 200 {
			write(second, matchlog.Record{Command: &matchlog.CommandRecord{
				By: "head-referee (uid 1000)", Action: matchlog.SetLag, Client: sample.Players[1].Client, Value: lag.Delay,
			}})
		}
		write(second, matchlog.Record{Sample: &sample})
	}

	dir = t.TempDir()
	path := filepath.Join(dir, "match.jsonl")
	rig.Must(t, os.WriteFile(path, log.Bytes(), 0o644))
	output(t, rig.Binary(), "report", path, "-o", filepath.Join(dir, "report.html"))
	return dir
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	text, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", program, err, text)
	}
	return string(text)
}

func TestTheReportIsWholeOnEveryScreen(t *testing.T) {
	b := newTab(t)
	dir := writeTeamsReport(t)
	for _, screen := range []screen{phone, {"tablet", 768, 1024, 1}, {"laptop", 980, 700, 1}, desktop} {
		b.open(screen, "light", "file://"+dir, "/report.html")
		b.awaitText(longMatchName, "is listed in slot 9")
		b.screenshot("report-5v5-" + screen.name)
		b.wantWhole("bdi, td, .chart, .chart text")
		b.wantHarmless(screen)
		if size := evaluate[float64](b, `document.querySelector(".chart text").getBoundingClientRect().height`); size < 11 {
			t.Errorf("%s: a chart's labels are %g pixels high", screen.name, size)
		}
	}
}

// The test reads the printed pages, and not the document: what does not fit the paper is not in them.
func TestTheReportPrintsWhole(t *testing.T) {
	b := newTab(t)
	rig.NeedSlow(t, "pdftotext")
	dir := writeTeamsReport(t)
	b.open(desktop, "dark", "file://"+dir, "/report.html")
	for paper, inches := range map[string][2]float64{"A4": {8.27, 11.69}, "Letter": {8.5, 11}} {
		params := cdppage.PrintToPDFParams{PaperWidth: inches[0], PaperHeight: inches[1]}
		pdf, err := chromedp.Call(b.ctx, cdppage.PrintToPDF, params)
		rig.Must(t, err)
		path := filepath.Join(cmp.Or(os.Getenv(screenshotsVariable), dir), "report-"+paper+".pdf")
		rig.Must(t, os.WriteFile(path, pdf.Data, 0o644))

		text := strings.Join(strings.Fields(output(t, "pdftotext", "-raw", path, "-")), " ")
		want := []string{longMatchName, "up to 125 ms, for 1m30s", "head-referee (uid 1000)"}
		for slot, name := range tenNames {
			want = append(want, fmt.Sprintf("148.0 %d.0 20.5 wire", 10+slot), fmt.Sprint(name, " is listed in slot ", slot))
		}
		for _, part := range want {
			if !strings.Contains(text, part) {
				t.Errorf("%s: no %q in: %s", paper, part, text)
			}
		}
	}
}
