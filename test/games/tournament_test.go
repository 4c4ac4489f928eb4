package games

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

const tournamentConfig = `interface = "eth0"
backend = "userspace"

[match_log]
path = %q

[[server]]
name = "duel"
game = "quake3"
rcon = "127.0.0.1"
`

// matchRecord is the part of a match's JSON that the test looks at.
type matchRecord struct {
	Start, End time.Time
	Verdict    struct {
		Share     float64 `json:"level_share"`
		Incidents []struct {
			Player, Reason string
			Start, End     time.Time
			Gap            float64 `json:"gap_ms"`
		}
	}
}

func TestADuelFromStartToVerdict(t *testing.T) {
	const (
		target   = 72 * ms
		slowdown = 40 * ms
	)
	bed := gameBox(t)
	m := bed.startMatch(t, []string{"g_gametype 1"}, player{12 * ms, 10, Tuned}, player{target, 11, Tuned})
	log := filepath.Join(rig.TempDir(t), "match.jsonl")
	agent := bed.server.StartAgent(rig.Launch{Config: fmt.Sprintf(tournamentConfig, log)})
	events := bed.server.Spawn("events", rig.Launch{Socket: agent.Socket, Args: []string{"--json"}})
	beforeCaster := time.Now()

	// The third client of a duel is a spectator.
	caster := StartClient(t, bed.players, "caster", m.addLine(player{distance: 129 * ms, host: 12}).Addr, Stock...)
	AwaitOutput(t, m.server.Process, "ClientBegin", 3)
	m.settle(settlingTime)
	t.Log(agent.Command("match start final"))
	time.Sleep(8 * second)

	m.lines[1].Lengthen(slowdown)
	slowed := time.Now()
	warned := awaitWarning(t, agent)
	t.Logf("measured: status warns %s after the line has worsened", warned.Sub(slowed).Round(100*ms))
	time.Sleep(time.Until(slowed.Add(10 * second)))
	if !strings.Contains(events.Output(), `"kind":"incident_start"`) {
		t.Errorf("no event has told of the incident within 10 s:\n%s", events.Output())
	}
	m.lines[1].Lengthen(-slowdown)
	time.Sleep(10 * second)

	m.server.Type("devmap oa_dm2")
	AwaitOutput(t, m.server.Process, "Server: oa_dm2", 1)
	time.Sleep(12 * second)
	t.Log(agent.Command("match end"))

	var report struct{ Matches []matchRecord }
	rig.Must(t, json.Unmarshal([]byte(agent.Command("report --json")), &report))
	wantVerdictAsTimedOutside(t, report.Matches[0], m.lines[0], m.lines[1])
	wantTargetNeverAbove(t, target, events.Output(), m.lines[0], rig.Span{From: beforeCaster, To: time.Now()})

	page := agent.Command("report")
	for _, text := range []string{"1 incident", "The map changed from oa_dm1 to oa_dm2", "<bdi>caster</bdi> (spectator)"} {
		if !strings.Contains(page, text) {
			t.Errorf("the report lacks %q", text)
		}
	}
	for _, client := range append(m.clients, caster) {
		AwaitOutput(t, client.Process, "match started, with the ping target locked at 7", 1)
	}
}

// awaitWarning fails after 10 s.
func awaitWarning(t *testing.T, agent *rig.Agent) time.Time {
	t.Helper()
	for start := time.Now(); time.Since(start) < 10*second; time.Sleep(500 * ms) {
		if strings.Contains(agent.Command("status"), "warning: the match is not level: slot") {
			return time.Now()
		}
	}
	t.Fatalf("there is no warning after 10 s:\n%s", agent.Command("status"))
	return time.Time{}
}

func wantVerdictAsTimedOutside(t *testing.T, match matchRecord, near, far *rig.Line) {
	t.Helper()
	var (
		uneven []rig.Span
		gaps   []time.Duration
	)
	all := rig.Span{From: match.Start, To: match.End}.Cut(time.Second)
	for _, span := range all {
		if gap := (near.RoundTrip(span) - far.RoundTrip(span)).Abs(); gap > 5*ms {
			uneven = append(uneven, span)
			gaps = append(gaps, gap)
		}
	}
	if len(uneven) == 0 || len(match.Verdict.Incidents) != 1 {
		t.Fatalf("want one incident; the gaps from outside are %v, and the verdict is %+v", gaps, match.Verdict)
	}

	// A second in which the machine stalled is none of the incident.
	share := 1 - float64(len(uneven))/float64(len(all))
	gap := rig.Quantile(gaps, 0.5)
	var outside rig.Span
	for i, span := range uneven {
		if gaps[i] > gap/2 && outside.From.IsZero() {
			outside.From = span.From
		}
		if gaps[i] > gap/2 {
			outside.To = span.To
		}
	}

	incident := match.Verdict.Incidents[0]
	startError := incident.Start.Sub(outside.From)
	endError := incident.End.Sub(outside.To)
	t.Logf("measured from outside: level for %.1f%% of %d s, and %s apart for %s",
		100*share, len(all), gap.Round(ms/10), outside.To.Sub(outside.From))
	t.Logf("measured: the verdict has %.1f%%, and %.1f ms; its incident starts %s and ends %s later",
		100*match.Verdict.Share, incident.Gap, startError.Round(100*ms), endError.Round(100*ms))

	// The verdict looks back over 3 s, and leaves out the map's loading. In a match of 40 s, 3 s are 7.5%.
	if math.Abs(match.Verdict.Share-share) > 0.075 {
		t.Error("the shares differ")
	}
	if startError.Abs() > 3500*ms || endError.Abs() > 3500*ms {
		t.Error("the incident's times differ")
	}
	if math.Abs(incident.Gap-gap.Seconds()*1000) > 4 || incident.Player != "p1" || incident.Reason != "above_target" {
		t.Errorf("the incident is %+v", incident)
	}
}

// wantTargetNeverAbove looks at what the agent says, and at the round trip of a player who would be raised to the target.
func wantTargetNeverAbove(t *testing.T, target time.Duration, events string, near *rig.Line, span rig.Span) {
	t.Helper()
	// A measurement can add a part of the client's send period for a second.
	const room = 10 * ms
	for _, second := range span.Cut(time.Second) {
		if rtt := near.RoundTrip(second); rtt > target+room {
			t.Errorf("the near player is at %s after %s", rtt, second.From.Sub(span.From))
		}
	}
	targets := 0
	for line := range strings.Lines(events) {
		var event struct {
			Kind   string
			Target struct {
				Millis float64 `json:"target_ms"`
			}
		}
		rig.Must(t, json.Unmarshal([]byte(line), &event))
		if event.Kind == "target" {
			targets++
		}
		if event.Target.Millis > (target+room).Seconds()*1000 {
			t.Errorf("the target has moved: %s", line)
		}
	}
	if targets == 0 {
		t.Errorf("no event has a target:\n%s", events)
	}
}
