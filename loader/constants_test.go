package loader

import (
	"os"
	"strings"
	"testing"
	"time"

	"evenping/bpf"
	"evenping/bpf/bpftest"
)

// The limits are untyped, and so cannot be defined by the generated constants.
func TestTheLimitsMatchTheProgram(t *testing.T) {
	if MaxPlayers != bpf.CLimitCONNECTION_QUOTA {
		t.Errorf("MaxPlayers is %d, and CONNECTION_QUOTA %d", MaxPlayers, bpf.CLimitCONNECTION_QUOTA)
	}
	if room := bpftest.Spec(t).Maps[bpf.CMapLags].MaxEntries; MaxLags != room {
		t.Errorf("MaxLags is %d, and the map has room for %d", MaxLags, room)
	}
}

func TestTheConstantsFromCKeepTheirReleasedValues(t *testing.T) {
	got := [...]any{MaxDelay, TCP, UDP, Opaque, Quake3, Netchan, CallOfDuty, Stream}
	want := [...]any{
		time.Second, Protocol(6), Protocol(17),
		Format(0), Format(1), Format(2), Format(3), Format(4),
	}
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachFormatFileIsFoundByItsName(t *testing.T) {
	released := map[string]Format{"": Opaque, "quake3": Quake3, "netchan": Netchan, "cod": CallOfDuty, "tcp": Stream}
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
