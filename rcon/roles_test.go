package rcon

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

const openArenaLists = "   R      g_blueTeamClientNumbers \"1\"\n   R      g_redTeamClientNumbers \"0\"\n\n284 total cvars\n"

// serveOpenArena answers the request for the list of players with these datagrams.
func serveOpenArena(t *testing.T, list ...string) (client *Client, requests func() int32) {
	t.Helper()
	client, count := serve(t, func(_ int, request string) []string {
		switch {
		case strings.HasSuffix(request, playerListCommand):
			return list
		case strings.HasSuffix(request, "status"):
			return []string{ioq3(3)}
		}
		return []string{openArenaLists}
	})
	return client, count.Load
}

func listHeader(players int) string {
	return fmt.Sprintf("!listplayers: %d players connected:\n", players)
}

func listRow(slot int, letter, name string) string {
	return fmt.Sprintf("%2d %s 0  Unknown Player (*1A2B3C4D)   %s \n", slot, letter, name)
}

func TestRolesAreReadFromOpenArenasListOfPlayers(t *testing.T) {
	for name, test := range map[string]struct {
		datagrams []string
		want      string
	}{
		"nobody": {[]string{listHeader(0)}, "map[]"},
		"a duel with a caster": {
			[]string{listHeader(3) + listRow(0, "F", "ann") + listRow(1, "F", "bob") + listRow(12, "S", "cho")},
			"map[0:{ false} 1:{ false} 12:{ true}]",
		},
		"teams, and one who is loading": {
			[]string{listHeader(3) + listRow(0, "R", "ann") + listRow(1, "C", "bob") + listRow(2, "B", "cho")},
			"map[0:{red false} 2:{blue false}]",
		},
		"colours": {
			[]string{"^3!listplayers: ^71 players connected:\n 4 ^3S^7 0  ^4Unknown Player^7 (*1A2B3C4D) ^1 ^7 ann^7 ^7\n"},
			"map[4:{ true}]",
		},
		"a datagram that has lost its line end": {
			[]string{listHeader(2) + strings.TrimSpace(listRow(10, "F", "ann")), listRow(11, "S", "bob")},
			"map[10:{ false} 11:{ true}]",
		},
	} {
		client, requests := serveOpenArena(t, test.datagrams...)
		for range 2 {
			if roles, err := client.Roles(t.Context(), "secret"); roles == nil || fmt.Sprint(roles) != test.want {
				t.Errorf("%s: got %v, %v", name, roles, err)
			}
		}
		if requests() != 3 {
			t.Errorf("%s: %d requests, want one for each answer and one to recognize the game", name, requests())
		}
	}
}

func TestAnUnusableListOfPlayersLeavesTheRolesToTheTeamQuery(t *testing.T) {
	falseRow := "x\n 1 S 0 (*"
	for name, list := range map[string]string{
		"an unknown command":          "unknown command: !listplayers\n",
		"a false row":                 listHeader(2) + listRow(0, "R", falseRow) + listRow(1, "B", "bob"),
		"a false row, and a lost one": listHeader(3) + listRow(0, "R", falseRow) + listRow(1, "B", "bob"),
	} {
		client, _ := serveOpenArena(t, list)
		if _, err := client.Poll(t.Context(), "secret"); err != nil {
			t.Fatal(err)
		}
		if roles, err := client.Roles(t.Context(), "secret"); !errors.Is(err, ErrMissed) {
			t.Errorf("%s: got %v, %v", name, roles, err)
		}
		roles, err := client.Roles(t.Context(), "secret")
		if fmt.Sprint(roles) != "map[0:{red false} 1:{blue false} 2:{ true}]" {
			t.Errorf("%s, then: got %v, %v", name, roles, err)
		}
	}
}

// id's game shows a command that it lacks to all players.
func TestOnlyOpenArenaIsAskedForItsListOfPlayers(t *testing.T) {
	client, requests := serve(t, func(int, string) []string { return []string{"\n284 total cvars\n"} })
	if roles, err := client.Roles(t.Context(), "secret"); roles != nil || err != nil || requests.Load() != 1 {
		t.Errorf("got %v, %v after %d requests", roles, err, requests.Load())
	}
}
