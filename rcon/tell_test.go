package rcon

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"evenping/test/standin"
)

// awaitUnanswered returns once an engine that does not answer announcements has run the last one.
func awaitUnanswered(t *testing.T, client *Client) {
	t.Helper()
	if client.engine.dialect() == &unvanquished || client.engine.dialect() == &webRcon {
		time.Sleep(client.engine.MinGap)
		mustPoll(t, client)
	}
}

func TestTellReachesOnePlayerOrNobody(t *testing.T) {
	const tell = `tell 2 "hi"`
	commands := map[string]string{
		"ioquake3": tell, "openarena": tell, "quake3e": tell, "padman": tell, "openjk": `svtell 2 "hi"`,
		"cod2": tell, "cod4x": tell, "iw4x": tell, "blackops": tell, "boiii": tell, "h1mod": tell,
		"openmohaa": tell, "unvanquished": `pr 2 "hi"`,
		"darkplaces": `tell # 3 "hi"`, "nexuiz": `tell # 3 "hi"`,
	}
	eachEngine(t, func(t *testing.T, engine standin.Engine) {
		server, client := connect(t, engine, password)
		server.SetPlayers(standin.Players(3)...)
		rows := mustPoll(t, client)
		before := len(server.Record().Commands)
		time.Sleep(client.engine.MinGap)
		err := client.Tell(t.Context(), password, rows[2], "hi")
		awaitUnanswered(t, client)

		record := server.Record()
		sent := record.Commands[before:]
		command, can := commands[engine.Name]
		switch {
		case len(record.Broadcasts) > 0:
			t.Errorf("all players saw %q", record.Broadcasts)
		case can && (err != nil || !slices.Equal(sent, []string{command})):
			t.Errorf("got %v, and the server saw %+v", err, record)
		case !can && (!errors.Is(err, errors.ErrUnsupported) || len(sent) > 0):
			t.Errorf("got %v, and the server saw %+v", err, record)
		}
		// id's engine is one of a game whose other engines can.
		if (len(client.engine.Tell) > 0) != (can || engine.Name == "quake3") {
			t.Errorf("Tell is %q", client.engine.Tell)
		}
	})
}

func TestTellAsksAgainAfterTheServerMayHaveBeenReplaced(t *testing.T) {
	t.Parallel()
	var replaced atomic.Bool
	var lists, tells atomic.Int32
	client, _ := serve(t, func(_ int, request string) []string {
		switch {
		case strings.HasSuffix(request, "status"):
			return []string{"Server is not running.\n"}
		case !strings.Contains(request, "cmdlist"):
			tells.Add(1)
			return []string{""}
		}
		lists.Add(1)
		if replaced.Load() {
			return []string{"tell_target\n1 commands\n"}
		}
		return []string{"tell\n1 commands\n"}
	})
	for range 2 {
		if err := client.Tell(t.Context(), password, Row{}, "hi"); err != nil {
			t.Fatal(err)
		}
	}
	replaced.Store(true)
	if _, err := client.Poll(t.Context(), password); err == nil {
		t.Fatal("the poll did not fail")
	}
	for range 2 {
		if err := client.Tell(t.Context(), password, Row{}, "hi"); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	}
	if lists.Load() != 2 || tells.Load() != 2 {
		t.Errorf("sent cmdlist %d times and tell %d times, want 2 and 2", lists.Load(), tells.Load())
	}
}

func TestTellSendsNothingToAServerThatDoesNotListItsCommands(t *testing.T) {
	t.Parallel()
	client, requests := serve(t, func(int, string) []string { return []string{"tell\n"} })
	if err := client.Tell(t.Context(), password, Row{}, "hi"); err == nil || requests.Load() != 1 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}
