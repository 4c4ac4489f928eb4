package lab

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"evenping/test/internal/rig"
)

func TestAFailureEndsTheRunAndCleansUpInReverse(t *testing.T) {
	var steps []string
	err := Do(t.Context(), io.Discard, func(t rig.T) {
		t.Cleanup(func() { steps = append(steps, "first") })
		t.Cleanup(func() { steps = append(steps, "second") })
		rig.Must(t, errors.New("broken"))
		steps = append(steps, "went on")
	})
	if err == nil || err.Error() != "broken" || !slices.Equal(steps, []string{"second", "first"}) {
		t.Errorf("got %v after %v", err, steps)
	}
}

func TestAnInterruptionDoesNotWaitForTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Do(ctx, io.Discard, func(t rig.T) {
		released := make(chan struct{})
		t.Cleanup(func() { close(released) })
		cancel()
		<-released
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestATableIsResumed(t *testing.T) {
	type row struct {
		Game int `csv:"game"`
	}
	path := filepath.Join(t.TempDir(), "new", "games.csv")
	for game := range 3 {
		table, err := OpenTable[row](path)
		rig.Must(t, err)
		if want := []row{{0}, {1}}[:game]; !slices.Equal(table.Rows(), want) {
			t.Fatalf("got %v, want %v", table.Rows(), want)
		}
		rig.Must(t, table.Add(row{game}))
	}
}
