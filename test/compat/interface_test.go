package compat

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	// The groups are the short name, the long name, and the word for its value.
	helpFlag = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z-]+)( \S+)?  `)
)

func TestTheReleasedCommandsAndFlagsExist(t *testing.T) {
	parallel(t)
	host := rig.NewHost(t)
	// The help does not list the command man.
	present := append(commandsAndFlags(host, ""), commandsAndFlags(host, " man")...)
	wantReleasedLines(t, "commands.txt", present)
}

// commandsAndFlags lists a command as its help shows it, and all commands below it.
func commandsAndFlags(host *rig.Host, command string) []string {
	help := host.Run(rig.Binary() + command + " --help")
	_, help, _ = strings.Cut(help, "Usage:")
	name := "evenping" + command
	if !strings.Contains(help, name) {
		return nil // this is its parent's help
	}

	lines := []string{name}
	for _, match := range helpFlag.FindAllStringSubmatch(help, -1) {
		short := match[1]
		long := match[2]
		value := ""
		if match[3] != "" {
			value = " VALUE"
		}
		lines = append(lines, name+" "+long+value)
		if short != "" {
			lines = append(lines, name+" "+short+" is "+long)
		}
	}
	for _, match := range helpCommand.FindAllStringSubmatch(help, -1) {
		lines = append(lines, commandsAndFlags(host, command+" "+match[1])...)
	}
	return lines
}

// requests use each route with each field of its body. They leave the state that testdata/control.state.json holds.
var requests = []struct {
	route, body string
	code        int
}{
	{"POST /v1/reload", ``, 200},
	{"POST /v1/match", `{"action":"pause"}`, 200},
	{"POST /v1/match", `{"action":"resume"}`, 200},
	{"POST /v1/match", `{"action":"lock","server":"ctf"}`, 200},
	{"POST /v1/match", `{"action":"lock","server":"league","target_ms":60}`, 200},
	{"POST /v1/match", `{"action":"unlock","server":"league"}`, 200},
	{"POST /v1/match", `{"action":"lock","server":"duel","target_ms":95.5}`, 200},
	{"POST /v1/match", `{"action":"pause","server":"container"}`, 200},
	{"POST /v1/match", `{"action":"pause","server":"nowhere"}`, 400},

	{"POST /v1/lag/set", `{"addr":"192.0.2.1:0","delay_ms":5,"server":"duel"}`, 200},
	{"POST /v1/lag/set", `{"addr":"192.0.2.1:0","delay_ms":5,"port":9987,"for_ms":60000}`, 200},
	{"POST /v1/lag/set", `{"addr":"192.0.2.1:0","delay_ms":5,"all_traffic":true}`, 200},
	{"POST /v1/lag/clear", `{"addr":"192.0.2.1:0","server":"duel"}`, 200},
	{"POST /v1/lag/clear", `{"port":9987}`, 200},
	{"POST /v1/lag/clear", `{"all_traffic":true}`, 200},

	{"POST /v1/lag/set", `{"addr":"198.51.100.12:37960","delay_ms":25}`, 200},
	{"POST /v1/lag/set", `{"addr":"198.51.100.13:0","delay_ms":15.5,"server":"duel"}`, 200},
	{"POST /v1/lag/set", `{"addr":"198.51.100.11:0","delay_ms":35,"port":27962}`, 200},
	// A hundred years, so that the recorded state does not expire.
	{"POST /v1/lag/set", `{"addr":"[2001:db8::10]:0","delay_ms":45,"all_traffic":true,"for_ms":3155760000000}`, 200},
	{"GET /v1/status", ``, 200},
}

func TestTheReleasedRoutesJSONAndMetricsExist(t *testing.T) {
	parallel(t)
	b := newBox(t, usualTeams)
	agent := b.startAgent()
	awaitStatus(t, agent, settled)

	var fields []string
	for _, request := range requests {
		code, answer := send(t, dialUnix(agent.Socket), request.route, request.body)
		if code != request.code {
			t.Errorf("%s %s: got %d, want %d: %s", request.route, request.body, code, request.code, answer)
		}
		fields = append(fields, jsonFields(t, fmt.Sprint(request.route, " ", code), answer)...)
	}
	// The match log gets samples with the controls and the lags in force.
	time.Sleep(5 * time.Second)

	fields = append(fields, jsonFields(t, "status", agent.Command("status --json"))...)
	fields = append(fields, jsonFields(t, "lag list", agent.Command("lag list --json"))...)
	fields = append(fields, jsonFields(t, "players", agent.Command(playersCommand))...)
	fields = append(fields, jsonFields(t, "doctor", b.doctor())...)
	wantReleasedLines(t, "metrics.txt", metricNames(b.metrics()))

	agent.Stop()
	matchLog := readFile(t, b.path("match.jsonl"))
	for line := range strings.Lines(matchLog) {
		fields = append(fields, jsonFields(t, "match log", line)...)
	}
	wantReleasedLines(t, "json.txt", fields)
	keep(t, "match.jsonl", matchLog)
	keep(t, "control.state.json", readFile(t, b.path("control.state.json")))
}

const playersCommand = "players --json --game darkplaces --from testdata/darkplaces-reply.txt"

// doctor returns the JSON of `evenping doctor`, whatever it finds on this host.
func (b *box) doctor() string {
	doctor := b.host.Spawn("doctor", rig.Launch{Args: []string{"--json", "--interface", "lo"}, Config: "#"})
	doctor.Wait()
	return doctor.Output()
}

func (b *box) metrics() string {
	b.t.Helper()
	var conn net.Conn
	b.host.Do(func() (err error) {
		conn, err = net.Dial("tcp", "127.0.0.1:9464")
		return err
	})
	_, text := send(b.t, func() (net.Conn, error) { return conn, nil }, "GET /metrics", "")
	return text
}

func dialUnix(path string) func() (net.Conn, error) {
	return func() (net.Conn, error) { return net.Dial("unix", path) }
}

// send makes one HTTP request to a route such as "GET /metrics".
func send(t *testing.T, dial func() (net.Conn, error), route, body string) (code int, answer string) {
	t.Helper()
	client := http.Client{Timeout: settleLimit, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return dial() },
	}}
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, "http://evenping"+path, strings.NewReader(body))
	rig.Must(t, err)
	response, err := client.Do(request)
	rig.Must(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	rig.Must(t, err)
	return response.StatusCode, string(data)
}

// jsonFields lists the first JSON value of a text in lines such as "status: .servers[].name string".
func jsonFields(t *testing.T, source, text string) []string {
	t.Helper()
	var value any
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&value); err != nil {
		t.Fatalf("%s: %v in %q", source, err, text)
	}
	return leaves(source+": ", value)
}

func leaves(path string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			lines = append(lines, leaves(path+"."+key, field)...)
		}
	case []any:
		lines = append(lines, path+" array")
		for _, element := range value {
			lines = append(lines, leaves(path+"[]", element)...)
		}
	case nil:
		// Whether a figure is null depends on the moment.
	default:
		lines = append(lines, fmt.Sprintf("%s %T", path, value))
	}
	return lines
}

var (
	metricType   = regexp.MustCompile(`(?m)^# TYPE ((?:evenping|process)_\w+ \w+)`)
	metricLabels = regexp.MustCompile(`(?m)^(evenping_\w+)\{(.*)\}`)
	labelName    = regexp.MustCompile(`(\w+)="`)
)

// metricNames lists each metric with its type, and with each of its labels.
func metricNames(text string) (lines []string) {
	for _, match := range metricType.FindAllStringSubmatch(text, -1) {
		lines = append(lines, match[1])
	}
	for _, match := range metricLabels.FindAllStringSubmatch(text, -1) {
		for _, label := range labelName.FindAllStringSubmatch(match[2], -1) {
			lines = append(lines, match[1]+" by "+label[1])
		}
	}
	return lines
}
