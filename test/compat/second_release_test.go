package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// The second release added matches, exemptions and containers to what is stored.

// fedContainer is the server "container" of the box, with rcon.
var fedContainer = `{"containers":[{"id":"c0ffee","name":"arena","password":"` + rig.Password + `","host_network":true,
	"labels":{"evenping.game":"quake3","evenping.game_port":"27970","evenping.rcon":"27964","evenping.ping_source":"rcon"},
	"ports":[{"protocol":"udp","port":27970,"host_addr":"198.51.100.2","host_port":27970},
		{"protocol":"udp","port":27964,"host_port":27964}]}]}`

func newSecondBox(t *testing.T) *box {
	b := newBox(t, usualTeams)
	writeFile(t, b.path("evenping.toml"), released(t, "second/evenping.toml"))
	writeFile(t, b.path("pushed.token"), "a-token-of-enough-letters\n")
	return b
}

// recordSecondRelease plays a level match and one that a lag spoils, and restarts the agent during a third.
func recordSecondRelease(t *testing.T) {
	b := newSecondBox(t)
	agent := b.startAgent()
	if code, answer := send(t, dialUnix(agent.Socket), "POST /v1/containers", fedContainer); code != 200 {
		t.Fatal(answer)
	}
	b.games["duel"].flows[0].AwaitHold(100*ms, 30*ms, settleLimit)
	agent.Command("exempt duel-2")
	startWhenLevel := func(name, server string) {
		rig.Eventually(t, 2*settleLimit, func() error {
			time.Sleep(time.Second)
			return exec.Command(rig.Binary(), "match", "start", name, "--server", server, "--socket", agent.Socket).Run()
		})
	}

	startWhenLevel("level", "public")
	startWhenLevel("spoiled", "duel")
	time.Sleep(4 * time.Second)
	agent.Command("lag set 198.51.100.11 40ms --server duel")
	time.Sleep(12 * time.Second)
	agent.Command("match end --server public")
	agent.Command("match end --server duel")
	agent.Command("lag clear 198.51.100.11 --server duel")

	startWhenLevel("running", "duel")
	time.Sleep(8 * time.Second)
	agent.Signal(syscall.SIGUSR2)
	agent.Wait()

	for _, name := range []string{"control.state.json", "match.jsonl"} {
		keep(t, "second/"+name, readFile(t, b.path(name)))
	}
	for name, args := range logReaders {
		keep(t, name, output(t, args))
	}
}

// logReaders are the commands that read a match log, by the file that has the release's output.
var logReaders = map[string]string{
	"second/matches.json": "match list --json testdata/second/match.jsonl",
	"second/report.json":  "report --json testdata/second/match.jsonl",
}

func output(t *testing.T, args string) string {
	t.Helper()
	cmd := exec.Command(rig.Binary(), strings.Fields(args)...)
	cmd.Env = []string{"TZ=UTC"}
	out, err := cmd.Output()
	rig.Must(t, err)
	return string(out)
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

// asOfNow moves the times of a saved state, as if it had just been written. Saved containers last for only a minute.
func asOfNow(t *testing.T, state string) string {
	var saved struct {
		At time.Time `json:"containers_at"`
	}
	rig.Must(t, json.Unmarshal([]byte(state), &saved))
	age := time.Since(saved.At).Truncate(time.Millisecond)
	return timestamp.ReplaceAllStringFunc(state, func(text string) string {
		then, err := time.Parse(time.RFC3339, text)
		rig.Must(t, err)
		return then.Add(age).Format(time.RFC3339Nano)
	})
}

func TestTheSecondReleasesStateIsRestored(t *testing.T) {
	parallel(t)
	if *record {
		recordSecondRelease(t)
		return
	}
	b := newSecondBox(t)
	text := asOfNow(t, released(t, "second/control.state.json"))
	writeFile(t, b.path("control.state.json"), text)

	saved := decode(t, text).(map[string]any)
	lock := saved["matches"].(map[string]any)["duel"].(map[string]any)["lock_ms"].(float64)
	agent := b.startAgent()
	awaitStatus(t, agent, func(s status) []error {
		return []error{
			equal("servers", len(s.Servers), 4),
			equal("the container's password", s.server("arena").State, "ok"),
			equal("the match's lock", s.server("duel").Locked, true),
			equal("the locked target", s.server("duel").Target, lock),
			equal("the exemption", s.server("duel").player(2).Reason, "exempt"),
		}
	})
	b.games["duel"].flows[0].AwaitHold(time.Duration(lock-10)*ms, 4*ms, settleLimit)
	b.games["container"].flows[0].AwaitHold(70*ms, 15*ms, settleLimit) // its target is still being measured
	agent.Command("resume --server public")                            // any command saves the state
	again := decode(t, readFile(t, b.path("control.state.json"))).(map[string]any)

	for _, key := range []string{"exemptions", "matches", "finished_matches", "containers"} {
		if saved[key] == nil {
			t.Errorf("the recorded state lacks %s", key)
		}
		rig.Must(t, errors.Join(missing(key, saved[key], again[key])...))
	}
	wantTheMatchToGoOn(t, agent, saved["running_matches"].([]any)[0].(map[string]any))
}

// wantTheMatchToGoOn ends a restored match. Its verdict must include what the release had judged.
func wantTheMatchToGoOn(t *testing.T, agent *rig.Agent, saved map[string]any) {
	t.Helper()
	ended := decode(t, agent.Command("match end --json")).(map[string]any)
	started := saved["record"].(map[string]any)
	delete(started, "verdict")
	rig.Must(t, errors.Join(missing("the match", started, ended)...))

	levelBefore := saved["judge"].(map[string]any)["totals"].(map[string]any)["level_ms"].(float64)
	if level := ended["verdict"].(map[string]any)["level_ms"].(float64); levelBefore == 0 || level < levelBefore {
		t.Errorf("it was level for %v ms before the upgrade, and for %v ms in all", levelBefore, level)
	}
}

func TestTheSecondReleasesMatchLogGivesTheSameMatchesAndVerdicts(t *testing.T) {
	parallel(t)
	rig.Need(t)
	for name, args := range logReaders {
		want := decode(t, released(t, name))
		var ended int
		for _, element := range want.(map[string]any)["matches"].([]any) {
			match := element.(map[string]any)
			if match["id"] != "" && match["end"] != nil {
				ended++
			} else {
				delete(match, "verdict") // the log has none for this, so it is judged by today's rules
			}
		}
		if ended != 2 {
			t.Errorf("%s has %d matches that ended", name, ended)
		}
		if err := errors.Join(missing(name, want, decode(t, output(t, args)))...); err != nil {
			t.Error(err)
		}
	}
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	rig.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// missing compares two JSON values. The present one may have more fields.
func missing(path string, released, present any) (errs []error) {
	switch released := released.(type) {
	case map[string]any:
		fields, _ := present.(map[string]any)
		for key, value := range released {
			errs = append(errs, missing(path+"."+key, value, fields[key])...)
		}
		return errs
	case []any:
		elements, _ := present.([]any)
		if len(elements) != len(released) {
			return []error{fmt.Errorf("%s: got %v, want %v", path, present, released)}
		}
		for i, value := range released {
			errs = append(errs, missing(fmt.Sprintf("%s[%d]", path, i), value, elements[i])...)
		}
		return errs
	}
	return []error{equal(path, present, released)}
}
