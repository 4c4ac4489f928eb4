package page

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"evenping/api"
)

func playerAt(slot int, base, stamped api.Millis, reason string) api.Player {
	addr := netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(slot)}), 40000)
	return api.Player{
		Slot: slot, Name: fmt.Sprint("p", slot), Addr: addr, Base: &base, Added: stamped, Stamped: stamped, Reason: reason,
	}
}

func duel(players ...api.Player) api.Status {
	return api.Status{Servers: []api.Server{{Name: "duel", State: api.OK, Target: 70, Players: players}}}
}

var (
	ann = playerAt(0, 10, 60, "equalized")
	bob = playerAt(1, 70, 0, "slowest")
)

func request(s *Site, method, url string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	s.handler().ServeHTTP(answer, httptest.NewRequest(method, url, nil))
	return answer
}

func viewAt(t *testing.T, s *Site, url string) (v view) {
	t.Helper()
	if err := json.Unmarshal(request(s, "GET", url).Body.Bytes(), &v); err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	return v
}

func viewOf(t *testing.T, status api.Status) view {
	t.Helper()
	s := New()
	s.Sample(status)
	return viewAt(t, s, "/server")
}

func TestNoAddressGetsOut(t *testing.T) {
	const secrets = "192.0.2.9 2001:db8::9 fd00::9 [fe80::9]:1 ::ffff:192.0.2.9"
	p := ann
	p.Name = secrets
	p.Team = secrets
	p.Note = secrets
	p.Reason = secrets
	status := api.Status{
		ConfigError: secrets,
		Devices:     []api.Device{{Name: secrets, Fault: secrets}},
		Lags:        []api.Lag{{Addr: ann.Addr}},
	}
	names := []string{"192.0.2.9:27960", "[::1]:27960", "secret.example.org:27960", "tcp:192.0.2.9:1", secrets, "Server 1"}
	for _, name := range names {
		status.Servers = append(status.Servers, api.Server{
			Name: name, Error: secrets, Players: []api.Player{p}, Skipped: []api.Skipped{{Name: secrets}},
			Match: secrets, Map: secrets, Policy: "teams", Warnings: []string{secrets},
			Exemptions: []api.Exemption{{Addr: ann.Addr}},
		})
	}
	s := New()
	s.Sample(status)

	public := []string{"Server 1", "Server 2", "Server 3", "Server 4", "… … … […]:1 ::ffff:…", "Server 1 (6)"}
	if diff := cmp.Diff(public, publicNames(status.Servers)); diff != "" {
		t.Error(diff)
	}
	sent := request(s, "GET", "/servers").Body.String()
	for _, server := range s.latest.Load().servers {
		sent += string(server.recent()) + string(server.whole())
	}
	for _, secret := range []string{"192.0", "db8", "fd00", "fe80", "27960", "40000", "example"} {
		if strings.Contains(sent, secret) {
			t.Errorf("%s is in %s", secret, sent)
		}
	}
	if code := request(s, "GET", "/server?name=192.0.2.9:27960").Code; code != http.StatusNotFound {
		t.Errorf("a guessed address is confirmed with %d", code)
	}
}

func TestANameStaysAsItIsUnlessItCouldDoHarm(t *testing.T) {
	for name, want := range map[string]string{
		"::ace:: v1.2.3 <b>":      "::ace:: v1.2.3 <b>",
		"a\u202eb\n":              "a?b?",
		strings.Repeat("é", 1000): strings.Repeat("é", maxNameLength),
	} {
		if got := publicText(name); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestItSaysLevelOnlyOfWhatIs(t *testing.T) {
	with := func(change func(*api.Status)) api.Status {
		status := duel(ann, bob)
		change(&status)
		return status
	}
	teams := func(policy string) api.Status {
		status := duel(ann, playerAt(1, 50, 0, "slowest"), playerAt(2, 90, 0, "slowest"))
		status.Servers[0].Policy = policy
		for i, team := range []string{"red", "blue", "blue"} {
			status.Servers[0].Players[i].Team = team
		}
		return status
	}
	for _, test := range []struct {
		want   string
		status api.Status
	}{
		{"Level", duel(ann, bob)},
		{"Level", duel(ann, bob, playerAt(2, 130, 0, "spectator"), playerAt(3, 5, 0, "exempt"))},
		{"Level", teams("teams")},
		{"Not level", teams("highest")},
		{"Not level", with(func(s *api.Status) { s.Servers[0].Players[1].Recent = new(api.Millis(110)) })},
		{"Loading", with(func(s *api.Status) { s.Servers[0].Players[1].Loading = true })},
		{"Not level", duel(ann, playerAt(1, 76, 0, "slowest"))},
		{"Not level", duel(ann, bob, playerAt(2, 200, 0, "above_max_ping"))},
		{"Not equalized", duel(playerAt(0, 10, 60, "not_applied"), bob)},
		{"Not equalized", duel(ann, bob, api.Player{Slot: 2, Reason: api.NotDelayable})},
		{"Measuring", duel(ann, bob, api.Player{Slot: 2, Reason: "measuring"})},
		{"Waiting for players", duel(ann)},
		{"Not level", duel(playerAt(0, 10, 60, "fewer_packets"), bob)},
		{"Not known to be level", with(func(s *api.Status) { s.Servers[0].Players[0].Uncertainty = 20 })},
		{"Delays are off", with(func(s *api.Status) { s.Servers[0].Paused = true })},
		{"The server does not answer", with(func(s *api.Status) { s.Servers[0].State = api.Silent })},
	} {
		v := viewOf(t, test.status)
		if v.Headline != test.want || (v.State == api.IsLevel) != (test.want == "Level") {
			t.Errorf("got %s, %q, want %q of %+v", v.State, v.Headline, test.want, test.status)
		}
	}
}

func TestADelayThatDoesNotWorkIsNotDrawn(t *testing.T) {
	p := viewOf(t, duel(playerAt(0, 10, 60, "not_applied"))).Players[0]
	if *p.Result != 10 || p.Remark != "the delay does not work" {
		t.Errorf("%v ms, %q", *p.Result, p.Remark)
	}
}

func TestACrowdIsCutShortButCountsForTheGap(t *testing.T) {
	crowd := []api.Player{playerAt(200, 1, 0, "idle"), playerAt(100, 95, 0, "slowest")}
	for slot := range 99 {
		crowd = append(crowd, playerAt(slot, 10, 60, "equalized"))
	}
	if v := viewOf(t, duel(crowd...)); len(v.Players) != maxPlayers || v.More != 100-maxPlayers || *v.Gap != 25 {
		t.Errorf("%d players, %d more, %v ms apart", len(v.Players), v.More, *v.Gap)
	}
}

func TestTheChartFollowsEachPlayerForFiveMinutes(t *testing.T) {
	s := New()
	for second := range 1000 {
		s.Sample(duel(playerAt(0, api.Millis(second), 1, "equalized"), bob))
	}
	renamed := playerAt(0, 1000, 1, "equalized")
	renamed.Name = "another"
	newcomer := api.Player{Slot: bob.Slot, Addr: netip.MustParseAddrPort("192.0.2.99:1"), Reason: "measuring"}
	s.Sample(duel(renamed, newcomer))

	whole := viewAt(t, s, "/server?name=duel&history").Players
	if bases := whole[0].Bases; len(bases) != 300 || bases[0] != 7010 || whole[0].Results[299] != 10010 {
		t.Errorf("%+v", whole[0])
	}
	if !slices.Equal(whole[1].Bases, series{-1}) || whole[1].ID != 3 {
		t.Errorf("the next player in a slot has %+v", whole[1])
	}
	recent := viewAt(t, s, "/server?name=duel").Players[0].Bases
	if !slices.Equal(recent, series{9960, 9970, 9980, 9990, 10000}) {
		t.Error(recent)
	}
}

func TestAColourIsKeptAndThenGivenAgain(t *testing.T) {
	s := New()
	s.Sample(duel(ann, bob))
	s.Sample(duel(bob))
	s.Sample(duel(bob, playerAt(5, 10, 60, "equalized")))
	if players := viewAt(t, s, "/server").Players; players[0].Colour != 2 || players[1].Colour != 1 {
		t.Errorf("%+v", players)
	}
}

func TestItOffersNoControl(t *testing.T) {
	s := New()
	for _, url := range []string{"/", "/server", api.MatchRoute, api.SetLagRoute, api.ReloadRoute} {
		if code := request(s, "POST", url).Code; code < 400 {
			t.Errorf("POST %s: %d", url, code)
		}
	}
	for _, url := range []string{api.StatusRoute, api.EventsRoute, "/assets/"} {
		if code := request(s, "GET", url).Code; code != http.StatusNotFound {
			t.Errorf("GET %s: %d", url, code)
		}
	}
}

func TestViewersTogetherKeepToTheBudget(t *testing.T) {
	for size, count := range map[int]int{0: 3 * requestsPerSecond, bytesPerSecond / 10: 30} {
		synctest.Test(t, func(t *testing.T) {
			content := make([]byte, size)
			handler := newBudget().limitHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				send(w, "text/plain", content)
			}))
			start := time.Now()
			for range count {
				handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil))
			}
			if took := time.Since(start).Round(100 * time.Millisecond); took != 3*time.Second {
				t.Errorf("%d answers of %d bytes took %s", count, size, took)
			}
		})
	}
}

func TestIdleConnectionsAreBoundedAndKeepNoViewerOut(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(New().Serve(listener, func() api.Status { return duel(ann, bob) }))
	var idle []net.Conn
	for range maxConnections {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		idle = append(idle, conn)
	}

	client := http.Client{Timeout: 5 * time.Second}
	answer, err := client.Get("http://" + listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	answer.Body.Close()
	_ = idle[0].SetReadDeadline(time.Now().Add(2 * time.Second))
	if _, err := io.ReadAll(idle[0]); err != nil {
		t.Errorf("the oldest connection is not closed: %v", err)
	}
}

func TestNamesAreShownUnlessTheyAreAnAddressOrAnID(t *testing.T) {
	const family = "👨\u200d👩\u200d👧"
	long := strings.Repeat("x", 79) + "y"
	s := New()
	s.Sample(api.Status{Servers: []api.Server{
		{Name: "eu:1", Match: "0a1b2c3d", MatchID: "0a1b2c3d"},
		{Name: family, Match: "20260307", MatchID: "1a1b2c3d"},
		{Name: "udp:27960", Match: long, MatchID: "2a1b2c3d"},
	}})
	var got []string
	for _, server := range s.latest.Load().servers {
		got = append(got, server.Name, server.Match)
	}
	if diff := cmp.Diff([]string{"eu:1", "", family, "20260307", "Server 3", long}, got); diff != "" {
		t.Error(diff)
	}
}
