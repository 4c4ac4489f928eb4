package match

import (
	"slices"
	"testing"
)

func TestOnlyKillsOfOthersCount(t *testing.T) {
	got := kills(`Kill: 0 1 5: bot12 killed bot2 by MOD_GRENADE_SPLASH
PlayerScore: 0 1: bot12 now has 1 points
Kill: 1 1 5: bot2 killed bot2 by MOD_GRENADE_SPLASH
Kill: 2 1 18: bot0 killed bot2 by MOD_TELEFRAG
Kill: 1 2 1: bot2 killed bot0 by MOD_SHOTGUN
`)
	if want := []Kill{{12, "GRENADE"}, {2, "SHOTGUN"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
