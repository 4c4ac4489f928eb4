package metrics

import (
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"evenping/api"
)

var status = api.Status{
	Version: "1.2", ConfigError: "secret", Lags: []api.Lag{{Addr: netip.MustParseAddrPort("198.51.100.10:1")}},
	Devices: []api.Device{
		{Name: "eth0", Backend: "fq", Fault: "198.51.100.10 is elsewhere", Held: 7, Dropped: 2, Repairs: 3},
	},
	Servers: []api.Server{
		{Name: "a \"b\"\xff", State: api.Refused},
		{
			Name: "duel", Game: "quake3", Policy: "highest", State: api.OK, Target: 60,
			Polls: 9, PollErrors: 1, PollTime: 250,
			Skipped: []api.Skipped{{Name: "secret"}},
			Players: []api.Player{
				{
					Name: "secret", Addr: netip.MustParseAddrPort("198.51.100.10:1"),
					Base: new(api.Millis(10)), Added: 50, Stamped: 48, Reason: "equalized",
					Slot: 3, Jitter: new(api.Millis(4)), Loss: new(2.5),
				},
				{Name: "secret", Team: "secret", Note: "secret", Base: new(api.Millis(60)), Reason: "slowest"},
			},
		},
	},
}

func scrape(t *testing.T, status api.Status) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer Serve(listener, func() api.Status { return status }, nil)()
	response, err := http.Get("http://" + listener.Addr().String() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %v\n%s", response.Status, err, body)
	}
	return string(body)
}

func TestMetricsFollowTheStatusAndNameNoPlayer(t *testing.T) {
	page := scrape(t, status)
	for _, want := range []string{
		`build_info{version="1.2"} 1`,
		`config_error 1`,
		`manual_lags 1`,
		`device_info{backend="fq",device="eth0"} 1`,
		`device_fault{device="eth0"} 1`,
		`device_held_packets_total{device="eth0"} 7`,
		`device_dropped_packets_total{device="eth0"} 2`,
		`device_repairs_total{device="eth0"} 3`,
		`server_state{server="duel",state="ok"} 1`,
		`server_state{server="duel",state="refused"} 0`,
		`server_state{server="a \"b\"?",state="refused"} 1`,
		`server_target_seconds{server="duel"} 0.06`,
		`server_spread_before_seconds{server="duel"} 0.05`,
		`server_spread_after_seconds{server="duel"} 0.002`,
		`server_shortfall_seconds{server="duel"} 0.002`,
		`server_players{reason="slowest",server="duel"} 1`,
		`player_jitter_seconds{server="duel",slot="3"} 0.004`,
		`player_loss_ratio{server="duel",slot="3"} 0.025`,
		`server_polls_total{server="duel"} 9`,
		`server_poll_errors_total{server="duel"} 1`,
		`server_poll_seconds_total{server="duel"} 0.25`,
	} {
		if !strings.Contains(page, "\nevenping_"+want+"\n") {
			t.Errorf("no %s", want)
		}
	}
	if found := regexp.MustCompile(`.*(secret|198\.51|spread_.*server="a|slot="0").*`).FindString(page); found != "" {
		t.Errorf("it shows %s", found)
	}
}

func TestAPlayerInTroubleIsNotCountedAsLevel(t *testing.T) {
	server := func(name string, p api.Player) api.Server {
		return api.Server{Name: name, Players: []api.Player{p, {Base: new(api.Millis(60)), Reason: "slowest"}}}
	}
	near := new(api.Millis(10))
	page := scrape(t, api.Status{Servers: []api.Server{
		server("a", api.Player{Base: near, Added: 50, Stamped: 50, Reason: "new_trouble"}),
		server("b", api.Player{Base: near, Added: 50, Stamped: 20, Reason: "ramping"}),
		server("c", api.Player{Base: near, Added: 50, Reason: "not_applied"}),
		server("d", api.Player{Reason: "unmeasured"}),
	}})
	for _, want := range []string{
		`server_players{reason="new_trouble",server="a"} 1`,
		`server_players{reason="equalized",server="a"} 0`,
		`server_spread_after_seconds{server="a"} 0.05`,
		`server_spread_after_seconds{server="b"} 0.03`,
		`server_shortfall_seconds{server="b"} 0.03`,
		`server_shortfall_seconds{server="c"} 0.05`,
		`server_players{reason="unmeasured",server="d"} 1`,
	} {
		if !strings.Contains(page, "\nevenping_"+want+"\n") {
			t.Errorf("no %s", want)
		}
	}
	if strings.Contains(page, `spread_after_seconds{server="d"}`) {
		t.Error("one measured player has a spread")
	}
}

func TestAPlayerAboveTheTargetAndTheTeamsMeansHaveMetrics(t *testing.T) {
	page := scrape(t, api.Status{Servers: []api.Server{
		{Name: "a", Players: []api.Player{{Reason: "above_target", Above: 38}, {Reason: "above_target", Above: 6}}},
		{Name: "b", Teams: []api.Team{{Name: "red", Base: 10, Result: 70}}},
	}})
	for _, want := range []string{
		`server_above_target_seconds{server="a"} 0.038`,
		`server_above_target_seconds{server="b"} 0`,
		`server_team_mean_seconds{server="b",team="red"} 0.07`,
	} {
		if !strings.Contains(page, "\nevenping_"+want+"\n") {
			t.Errorf("no %s", want)
		}
	}
}

func TestWhatTheDashboardAndTheRulesUseExists(t *testing.T) {
	page := scrape(t, status)
	for _, file := range []string{"packaging/dashboard.json", "packaging/alerts.yml"} {
		text, err := os.ReadFile("../../../" + file)
		used := regexp.MustCompile(`(evenping_\w+)(\{[^}]*\})?`).FindAllStringSubmatch(string(text), -1)
		if len(used) == 0 {
			t.Fatalf("%s uses no metric: %v", file, err)
		}
		for _, use := range used {
			line := regexp.MustCompile(`(?m)^` + use[1] + `[ {].*`).FindString(page)
			if line == "" {
				t.Errorf("%s uses %s", file, use[1])
			}
			for _, label := range regexp.MustCompile(`\w+=`).FindAllString(use[2], -1) {
				if label != "instance=" && !strings.Contains(line, label) {
					t.Errorf("%s selects %s by %s", file, use[1], label)
				}
			}
		}
	}
}

func TestHealthzFailsWhileTheAgentIsNotHealthy(t *testing.T) {
	for healthy, want := range map[bool]int{true: http.StatusOK, false: http.StatusServiceUnavailable} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(Serve(listener, nil, func() bool { return healthy }))
		response, err := http.Get("http://" + listener.Addr().String() + "/healthz")
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("healthy is %t, and the answer is %s", healthy, response.Status)
		}
	}
}

func TestStopFreesThePortAtOnce(t *testing.T) {
	address := "127.0.0.1:0"
	for range 20 {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		address = listener.Addr().String()
		Serve(listener, func() api.Status { return status }, nil)()
	}
}
