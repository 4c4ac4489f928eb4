package quake3

import (
	"encoding/hex"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/test/internal/bot/room"
)

func recorded(t *testing.T) (packets [][]byte) {
	t.Helper()
	data, err := os.ReadFile("testdata/joining.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Fields(string(data)) {
		packet, err := hex.DecodeString(line)
		if err != nil {
			t.Fatal(err)
		}
		packets = append(packets, packet)
	}
	return packets
}

func receiveAll(c *Client, packets [][]byte) (snapshots []*Snapshot, err error) {
	for _, packet := range packets {
		s, err := c.Receive(slices.Clone(packet))
		if err != nil {
			return snapshots, err
		}
		if s != nil {
			snapshots = append(snapshots, s)
		}
	}
	return snapshots, nil
}

func TestARecordedGameAgreesWithTheServersLog(t *testing.T) {
	var c Client
	snapshots, err := receiveAll(&c, recorded(t))
	if err != nil || len(snapshots) < 80 || !c.Compensated {
		t.Fatalf("got %d snapshots, compensation %t and the error %v", len(snapshots), c.Compensated, err)
	}
	var deaths []int
	alive := map[int]bool{}
	for i, s := range snapshots {
		if want := snapshots[0].Time + time.Duration(i)*50*time.Millisecond; s.Time != want {
			t.Fatalf("snapshot %d is of %s, want %s", i, s.Time, want)
		}
		living := s.Others
		now := map[int]bool{}
		if s.Self.Alive {
			living = append(living, s.Self.Body)
		}
		for _, b := range living {
			now[b.Slot] = true
			if !room.Fits(b.Position) || b.Position.Z < 24 {
				t.Fatalf("at %s slot %d is in a wall: %v", s.Time, b.Slot, b.Position)
			}
		}
		for slot := range 3 {
			if alive[slot] && !now[slot] {
				deaths = append(deaths, slot)
			}
		}
		alive = now
	}
	if !slices.Equal(deaths, []int{1, 2}) {
		t.Errorf("the deaths are those of slots %v, want 1 and 2", deaths)
	}
}

func TestLostRepeatedAndBrokenPackets(t *testing.T) {
	packets := recorded(t)
	intact, _ := receiveAll(new(Client), packets)
	last := len(packets) - 1
	challenge := []byte(outOfBand + "challengeResponse 7")
	for _, c := range []struct {
		name      string
		packets   [][]byte
		snapshots int
		err       string
	}{
		{"a second challenge", slices.Insert(slices.Clone(packets), 1, challenge), len(intact), ""},
		{"old packets again", slices.Concat(packets, packets[10:]), len(intact), ""},
		{"a lost fragment of the game's state", slices.Delete(slices.Clone(packets), 4, 5), 0, ""},
		{"a refusal", [][]byte{[]byte(outOfBand + "print\nServer is full.\n")}, 0, "Server is full."},
		{"a message cut short", append(slices.Clone(packets[:last]), packets[last][:12]), len(intact) - 1, "malformed"},
	} {
		snapshots, err := receiveAll(new(Client), c.packets)
		wrongError := (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err)
		if len(snapshots) != c.snapshots || wrongError {
			t.Errorf("%s: got %d snapshots and the error %v, want %d and %q", c.name, len(snapshots), err, c.snapshots, c.err)
		}
	}
}

func TestNumbersReadAsTheyWereWritten(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var (
		w      writer
		values []int32
	)
	for i := range 3200 {
		values = append(values, int32(rng.Uint32()>>(31-i%32)))
		w.number(values[i], 1+i%32)
	}
	r := reader{data: w.data}
	for i, want := range values {
		if got := r.number(1 + i%32); got != want || r.err != nil {
			t.Fatalf("in %d bits: got %d and the error %v, want %d", 1+i%32, got, r.err, want)
		}
	}
}
