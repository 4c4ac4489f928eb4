package loader

import (
	"os"
	"strings"
	"testing"
	"time"

	"evenping/bpf"
	"evenping/bpf/bpftest"
)

func TestTheLagsMapHasRoomForMaxLags(t *testing.T) {
	if room := bpftest.Spec(t).Maps[bpf.CMapLags].MaxEntries; MaxLags != room {
		t.Errorf("MaxLags is %d, and the map has room for %d", MaxLags, room)
	}
}

// Pinned maps have these numbers.
func TestTheConstantsFromCKeepTheirReleasedValues(t *testing.T) {
	if MaxDelay != time.Second || TCP != 6 || UDP != 17 {
		t.Errorf("MaxDelay is %s, TCP %d and UDP %d", MaxDelay, TCP, UDP)
	}
}

func TestEachFormatFileIsFoundByItsName(t *testing.T) {
	released := map[string]Format{"": 0, "quake3": 1, "netchan": 2, "cod": 3, "tcp": 4}
	for name, want := range released {
		if got, err := ParseFormat(name); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", name, got, err, want)
		}
	}
	files, err := os.ReadDir("../bpf/formats")
	bpftest.Must(t, err)
	for _, file := range files {
		if _, err := ParseFormat(strings.TrimSuffix(file.Name(), ".h")); err != nil {
			t.Errorf("%v: run make generate", err)
		}
	}
	if _, err := ParseFormat("doom"); err == nil || !strings.Contains(err.Error(), "quake3") {
		t.Errorf("an unknown name gives %v", err)
	}
}
