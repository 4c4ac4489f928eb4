package chart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestThePathChoosesTheFormat(t *testing.T) {
	p := New("the title", "x", "y")
	if err := Series(p, 0, "a series", []Point{{X: 1, Y: 2}, {X: 2, Y: 3, Margin: 4}}); err != nil {
		t.Fatal(err)
	}
	if p.Y.Min != -1 || p.Y.Max != 7 {
		t.Errorf("the axis runs from %g to %g, which is not the error bar's reach", p.Y.Min, p.Y.Max)
	}
	for name, want := range map[string]string{"plot.svg": "a series", "plot.png": "PNG", "plot.doc": ""} {
		path := filepath.Join(t.TempDir(), name)
		err := Save(path, 2, p, p, p)
		data, _ := os.ReadFile(path)
		wantErr := want == ""
		if (err != nil) != wantErr || !strings.Contains(string(data), want) {
			t.Errorf("%s: got %d bytes and the error %v, want %q in it", name, len(data), err, want)
		}
	}
}
