package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestOnlyARunInWhichTestsPassAndNoneIsSkippedSucceeds(t *testing.T) {
	says := event{Action: "output", Package: "p", Test: "TestA/b", Output: "the reason\n"}
	passes := event{Action: "pass", Package: "p", Test: "TestA"}
	for name, c := range map[string]struct {
		events    []event
		wantError string
		wantShown bool
	}{
		"all pass":                {events: []event{says, {Action: "pass", Package: "p", Test: "TestA/b"}, passes}},
		"a package without tests": {events: []event{passes, {Action: "skip", Package: "q"}}},
		"nothing is selected":     {events: []event{{Action: "pass", Package: "p"}}, wantError: "no test"},
		"a subtest is skipped": {
			events:    []event{says, {Action: "skip", Package: "p", Test: "TestA/b"}, passes},
			wantError: "skipped:\n\tp TestA/b",
			wantShown: true,
		},
		"a subtest fails": {
			events:    []event{says, {Action: "fail", Package: "p", Test: "TestA/b"}},
			wantError: "failed:\n\tp TestA/b",
			wantShown: true,
		},
		"a timeout": {events: []event{says, {Action: "fail", Package: "p"}}, wantError: "failed:\n\tp", wantShown: true},
	} {
		t.Run(name, func(t *testing.T) {
			var in, out strings.Builder
			for _, e := range c.events {
				if err := json.NewEncoder(&in).Encode(e); err != nil {
					t.Fatal(err)
				}
			}
			err := follow(strings.NewReader(in.String()), &out, false)
			if (err != nil) != (c.wantError != "") || err != nil && !strings.Contains(err.Error(), c.wantError) {
				t.Errorf("got the error %v, want %q", err, c.wantError)
			}
			if strings.Contains(out.String(), says.Output) != c.wantShown {
				t.Errorf("it printed:\n%s", &out)
			}
		})
	}
}
