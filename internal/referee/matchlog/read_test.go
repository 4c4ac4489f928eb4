package matchlog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Never edit v1.jsonl: it stands for the logs that admins have kept.
func TestVersion1LogsKeepEveryField(t *testing.T) {
	log := must(os.ReadFile("testdata/v1.jsonl"))
	var again bytes.Buffer
	must(Read(bytes.NewReader(log), func(r Record) { again.Write(append(must(json.Marshal(r)), '\n')) }))
	if diff := cmp.Diff(string(log), again.String()); diff != "" {
		t.Error(diff)
	}
}

func TestALogMayHaveAByteOrderMark(t *testing.T) {
	const line = `{"v":1,"time":"2026-03-07T19:00:00Z","command":{"by":"Zoë","action":"pause"}}` + "\r\n"
	for _, saved := range []encoding.Encoding{
		unicode.UTF8,
		unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		log := must(saved.NewEncoder().String(line + line))
		var by []string
		damaged, err := Read(strings.NewReader(log), func(r Record) { by = append(by, r.Command.By) })
		if err != nil || len(damaged) > 0 || !slices.Equal(by, []string{"Zoë", "Zoë"}) {
			t.Errorf("%s: commands by %q, damaged %v, error %v", saved, by, damaged, err)
		}
	}
}

func TestDamageIsSkippedAndOtherFilesAreRefused(t *testing.T) {
	const good = `{"v":1,"time":"2026-03-07T19:00:00Z","command":{"action":"start"}}` + "\n"
	zeros := strings.Repeat("\x00", 3*maxLine)
	for name, test := range map[string]struct {
		log     string
		records int
		damaged []int
		err     string
	}{
		"empty":                  {},
		"a cut last line":        {log: good + good[:30], records: 1, damaged: []int{2}},
		"a cut only line":        {log: good[:3], damaged: []int{1}},
		"a cut middle line":      {log: good + good[:30] + "\n" + good, records: 2, damaged: []int{2}},
		"a cut first line":       {log: good[30:] + good, records: 1, damaged: []int{1}},
		"zeros after power loss": {log: good + zeros + "\n" + good, records: 2, damaged: []int{2}},
		"additions":              {log: `{"v":1,"time":"2026-03-07T19:00:00Z","weather":{}}`, records: 1},
		"a newer version":        {log: good + `{"v":2,"time":5}`, records: 1, err: "line 2 is of version 2"},
		"prose":                  {log: "hello\n", err: "not an evenping match log"},
		"the agent's other log":  {log: `{"level":"info","time":"2026-03-07T19:00:00Z"}`, err: "not an evenping match log"},
		"a long other file":      {log: strings.Repeat("x", 2*maxLine) + "\n" + good, err: "not an evenping match log"},
	} {
		records := 0
		damaged, err := Read(strings.NewReader(test.log), func(Record) { records++ })
		if records != test.records || !slices.Equal(damaged, test.damaged) || (err != nil) != (test.err != "") ||
			!strings.Contains(fmt.Sprint(err), test.err) {
			t.Errorf("%s: %d records, damaged %v, error %v", name, records, damaged, err)
		}
	}
}
