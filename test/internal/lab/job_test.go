package lab

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRowsAreCollectedFromTheGuestsConsole(t *testing.T) {
	const first = "booting\r\nlab rows: [1,2]\r\n"
	for name, c := range map[string]struct {
		console string
		refusal error
		want    map[string][]int
		wantErr string
	}{
		"all inputs done":   {first + "a log\r\nlab rows: null\r\n", nil, map[string][]int{"a": {1, 2}, "b": nil}, ""},
		"a failure":         {first + "no fq here\r\n", nil, map[string][]int{"a": {1, 2}}, "during b:\nno fq here"},
		"an end in mid-row": {first + "lab rows: [3", nil, map[string][]int{"a": {1, 2}}, "during b"},
		"a garbled row":     {"lab rows: [1,oops\r\n", nil, map[string][]int{}, "reading the guest's rows"},
		"rows not stored":   {first + first, errors.New("disk full"), map[string][]int{"a": {1, 2}}, "disk full"},
	} {
		t.Run(name, func(t *testing.T) {
			got := map[string][]int{}
			err := collect(strings.NewReader(c.console), []string{"a", "b"}, func(in string, rows []int) error {
				got[in] = rows
				return c.refusal
			})
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
			if (err == nil) != (c.wantErr == "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
				t.Errorf("got the error %v, want %q", err, c.wantErr)
			}
		})
	}
}
