// Package prometheus checks the dashboard's queries and the alert rules on a real Prometheus that scrapes an agent.
package prometheus

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/api"
	"evenping/test/internal/rig"
)

const (
	game      = "198.51.100.1:27960"
	alertFile = "../../packaging/alerts.yml"
	config    = `interface = "eth0"
backend = "userspace"
metrics = "9464"
[discovery.feed]
[[server]]
name = "duel"
game = "quake3e"
rcon = "` + game + `"
`
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// monitored is a box with a level match, and a Prometheus that scrapes its agent.
type monitored struct {
	*testing.T
	box        *rig.Host
	server     *rig.StandIn
	agent      *rig.Agent
	configPath string
}

func newMonitored(t *testing.T) *monitored {
	rig.NeedSlow(t, "prometheus")
	dir := rig.TempDir(t)
	m := &monitored{T: t, box: rig.NewHost(t), configPath: filepath.Join(dir, "evenping.toml")}
	players := rig.NewHost(t)
	m.box.Connect("eth0", players, "eth0", "numtxqueues 1")
	m.box.IP("addr add 198.51.100.1/24 dev eth0")
	players.IP("addr add 198.51.100.10/24 dev eth0", "addr add 198.51.100.11/24 dev eth0")

	rig.Must(t, os.WriteFile(m.configPath, []byte(config), 0o644))
	m.server = rig.NewStandIn(m.box, game, true)
	m.agent = m.box.StartAgent(rig.Launch{Args: []string{"--config", m.configPath}})
	rig.NewDuel(m.server, game, players, 40000).AwaitLevel(15 * time.Second)

	rules, err := filepath.Abs(alertFile)
	rig.Must(t, err)
	settings := filepath.Join(dir, "prometheus.yml")
	rig.Must(t, os.WriteFile(settings, fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
scrape_configs: [{job_name: evenping, static_configs: [{targets: ["127.0.0.1:9464"]}]}]
rule_files: [%q]
`, rules), 0o644))
	m.box.Start(exec.Command("prometheus", "--config.file", settings, "--storage.tsdb.path", filepath.Join(dir, "data"),
		"--web.listen-address", "127.0.0.1:9090"))
	m.awaitSeries("increase(evenping_server_polls_total[1m]) > 2")
	return m
}

// ask reads the data of an answer of Prometheus's API.
func (m *monitored) ask(route string, data any) error {
	body, err := m.box.Get("http://127.0.0.1:9090/api/v1/" + route)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, &struct{ Data any }{data})
}

// hasSeries fails for a query that is wrong, or finds nothing.
func (m *monitored) hasSeries(query string) error {
	var data struct{ Result []any }
	if err := m.ask("query?query="+url.QueryEscape(query), &data); err != nil {
		return err
	}
	if len(data.Result) == 0 {
		return fmt.Errorf("%s finds nothing", query)
	}
	return nil
}

func (m *monitored) awaitSeries(query string) {
	m.Helper()
	rig.Eventually(m, time.Minute, func() error { return m.hasSeries(query) })
}

func TestTheDashboardAndTheAlerts(t *testing.T) {
	m := newMonitored(t)
	m.wantEveryPanelFilled()
	m.wantRulesSoundAndQuiet()
	m.causeAlerts()
}

func (m *monitored) wantEveryPanelFilled() {
	text, err := os.ReadFile("../../packaging/dashboard.json")
	rig.Must(m, err)
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	rig.Must(m, json.Unmarshal(text, &dashboard))
	if len(dashboard.Panels) == 0 {
		m.Error("the dashboard has no panel")
	}
	variables := strings.NewReplacer("$instance", "127.0.0.1:9464", "$server", "duel", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			if err := m.hasSeries(variables.Replace(target.Expr)); err != nil {
				m.Errorf("%s: %v", panel.Title, err)
			}
		}
	}
}

func (m *monitored) wantRulesSoundAndQuiet() {
	var data struct {
		Groups []struct {
			Rules []struct{ Name, Query, Health, State string }
		}
	}
	rig.Must(m, m.ask("rules", &data))
	text, err := os.ReadFile(alertFile)
	rig.Must(m, err)
	rules := data.Groups[0].Rules
	if want := strings.Count(string(text), "- alert:"); len(rules) != want {
		m.Errorf("Prometheus has %d of %d rules", len(rules), want)
	}
	for _, rule := range rules {
		if rule.Health != "ok" || rule.State != "inactive" {
			m.Errorf("in a level match: %+v", rule)
		}
		for _, metric := range regexp.MustCompile(`evenping_\w+`).FindAllString(rule.Query, -1) {
			if err := m.hasSeries(metric); err != nil {
				m.Errorf("%s: %v", rule.Name, err)
			}
		}
	}
}

// causeAlerts waits until their conditions hold, and not for the minutes after which they fire.
func (m *monitored) causeAlerts() {
	m.agent.Command("lock 30ms")
	m.awaitAlerts("EvenpingPlayerAboveTarget")

	agent := api.Client{Socket: m.agent.Socket}
	_, err := agent.FeedContainers(m.Context(), api.ContainerList{Containers: []api.Container{{ID: "1", Name: "bad"}}})
	rig.Must(m, err)
	rig.Must(m, os.WriteFile(m.configPath, []byte("mistake"), 0o644))
	if _, err := agent.Reload(m.Context()); err == nil {
		m.Error("a bad file was accepted")
	}
	m.server.Mute(true)
	m.awaitAlerts("EvenpingContainerRefused", "EvenpingConfigRefused", "EvenpingPollsFail",
		"EvenpingServerUnreachable", "EvenpingFindsNoContainers")

	m.agent.Stop()
	m.awaitAlerts("EvenpingDown")
}

// awaitAlerts also checks that their texts could be filled in.
func (m *monitored) awaitAlerts(names ...string) {
	m.Helper()
	rig.Eventually(m, time.Minute, func() error {
		var data struct {
			Alerts []struct{ Labels, Annotations map[string]string }
		}
		if err := m.ask("alerts", &data); err != nil {
			return err
		}
		missing := slices.Clone(names)
		for _, alert := range data.Alerts {
			summary := alert.Annotations["summary"]
			if strings.Contains(summary, "error expanding") || strings.Contains(summary+" ", "  ") {
				m.Fatalf("%s says: %s", alert.Labels["alertname"], summary)
			}
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == alert.Labels["alertname"] })
		}
		if len(missing) > 0 {
			return fmt.Errorf("no alert %s", missing)
		}
		return nil
	})
}
