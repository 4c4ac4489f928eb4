package rcon

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"evenping/test/standin"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	_ = flag.Set("test.parallel", "32") // they mostly wait
	os.Exit(m.Run())
}

// serve is a Quake 3 server that prints what answer returns.
func serve(t *testing.T, answer func(n int, request string) []string) (*Client, *atomic.Int32) {
	t.Helper()
	return serveRaw(t, lookup(t, "quake3"), func(n int, request string) (datagrams []string) {
		for _, text := range answer(n, request) {
			datagrams = append(datagrams, quakePrint+text)
		}
		return datagrams
	})
}

func ioq3(players int) string { return standin.Named("ioquake3").Status(standin.Players(players)) }

// serveRaw answers the nth request with the datagrams that answer returns.
func serveRaw(t *testing.T, game Engine, answer func(n int, request string) []string) (*Client, *atomic.Int32) {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	var requests atomic.Int32
	go func() {
		buffer := make([]byte, 1500)
		for {
			n, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			for _, text := range answer(int(requests.Add(1)), string(buffer[:n])) {
				_, _ = conn.WriteTo([]byte(text), from)
			}
		}
	}()
	client := NewClient(game, conn.LocalAddr().String())
	t.Cleanup(func() { client.Close() })
	return client, &requests
}

func split(text string, size int) (datagrams []string) {
	for chunk := range slices.Chunk([]byte(text), size) {
		datagrams = append(datagrams, string(chunk))
	}
	return datagrams
}

func TestAnOddLookingSplitReplyIsBelievedTheSecondTime(t *testing.T) {
	players := slices.Delete(standin.Players(40), 12, 30)
	players[11].Name = "a name too long for its column"
	text := standin.Named("ioquake3").Status(players)
	client, _ := serve(t, func(int, string) []string { return split(text, strings.Index(text, "its column")) })
	if _, err := client.Poll(t.Context(), password); !errors.Is(err, errMaybeIncomplete) {
		t.Errorf("got %v", err)
	}
	if rows := mustPoll(t, client); len(rows) != len(players) {
		t.Errorf("got %v", rows)
	}
}

func TestNoLostDatagramChangesAPing(t *testing.T) {
	for _, c := range []struct {
		engine string
		size   int
	}{{"et", 239}, {"cod2", 1007}, {"cod4x", 1023}, {"quake3e", 500}} {
		engine := standin.Named(c.engine)
		parts := split(engine.Status(standin.Players(64)), c.size)
		for lost := 2; lost < len(parts)-1; lost++ {
			client, _ := serveRaw(t, lookup(t, engine.Game), func(n int, _ string) (datagrams []string) {
				for i, part := range parts {
					if n == 1 || i != lost {
						datagrams = append(datagrams, quakePrint+part)
					}
				}
				return datagrams
			})
			mustPoll(t, client)
			if rows, err := client.Poll(t.Context(), password); !errors.Is(err, ErrMissed) {
				t.Errorf("%s without datagram %d: got %d rows, %v", c.engine, lost, len(rows), err)
			}
		}
	}
}

// recorder keeps the datagrams that a stand-in sends.
type recorder struct {
	net.PacketConn
	datagrams []string
}

func (r *recorder) WriteTo(datagram []byte, _ net.Addr) (int, error) {
	r.datagrams = append(r.datagrams, string(datagram))
	return len(datagram), nil
}

// ET: Legacy splits between a row's ping and its name, so the halves of two rows can make a perfect one.
func TestNoLostDatagramOfETLegacyGivesAPlayerAnothersPing(t *testing.T) {
	for _, name := range []string{"plain", "^1m^2a^3n^4y^5c^6o^1l^2o^3u^4r^5s"} {
		players := standin.Players(12)
		for i := range players {
			players[i].Name = name
		}
		server := standin.New(standin.Named("etlegacy"), password)
		server.SetPlayers(players...)
		var whole recorder
		server.Answer(&whole, []byte(outOfBand+"rcon "+password+" status"), &net.UDPAddr{})

		for lost := 2; lost < len(whole.datagrams)-1; lost++ {
			client, _ := serveRaw(t, lookup(t, "et"), func(n int, _ string) []string {
				if n == 1 {
					return whole.datagrams
				}
				return slices.Concat(whole.datagrams[:lost], whole.datagrams[lost+1:])
			})
			mustPoll(t, client)
			if rows, err := client.Poll(t.Context(), password); !errors.Is(err, ErrMissed) {
				t.Errorf("%s, without datagram %d: got %d rows, %v", name, lost, len(rows), err)
			}
		}
	}
}

func TestAReplyThatComesTwiceDoesNotAnswerTheNextPoll(t *testing.T) {
	client, _ := serve(t, func(n int, _ string) []string { return []string{ioq3(n), ioq3(n)} })
	for want := 1; want <= 3; want++ {
		if rows := mustPoll(t, client); len(rows) != want {
			t.Fatalf("got %d rows, want %d", len(rows), want)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func TestTroublesAreToldApart(t *testing.T) {
	for name, c := range map[string]struct {
		datagrams []string
		want      error
	}{
		"silence":          {nil, ErrSilent},
		"another protocol": {[]string{goldsrcPrint + "Bad rcon_password.\n"}, ErrWrongGame},
		"another table":    {[]string{quakePrint + readSample(t, "quake2-id").text}, ErrWrongGame},
		"a flood":          {slices.Repeat([]string{quakePrint + strings.Repeat("x", 15000)}, 9), errFlood},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, _ := serveRaw(t, lookup(t, "quake3"), func(int, string) []string { return c.datagrams })
			if _, err := client.Poll(t.Context(), password); !errors.Is(err, c.want) || !errors.Is(err, ErrMissed) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestADamagedReplyIsAMissedPoll(t *testing.T) {
	d := split(ioq3(45), 1007)
	for name, datagrams := range map[string][]string{
		"silence":     nil,
		"first lost":  d[1:],
		"middle lost": {d[0], d[2], d[3]},
		"last lost":   d[:3],
		"reordered":   {d[0], d[2], d[1], d[3]},
		"duplicated":  {d[0], d[1], d[1], d[2], d[3]},
		"no map":      {"Server is not running.\n"},
		"other game":  {"unknown command\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, _ := serve(t, func(int, string) []string { return datagrams })
			if rows, err := client.Poll(t.Context(), "secret"); !errors.Is(err, ErrMissed) {
				t.Errorf("got %d rows, %v", len(rows), err)
			}
		})
	}
}

func TestManyLeavingASplitReplyAreBelievedTheSecondTime(t *testing.T) {
	client, _ := serve(t, func(n int, _ string) []string {
		rows := standin.Players(45)
		if n > 1 {
			rows = slices.Delete(rows, 12, 25)
		}
		return split(standin.Named("ioquake3").Status(rows), 1007)
	})
	for _, want := range []int{45, 0, 32} {
		rows, err := client.Poll(t.Context(), "secret")
		if len(rows) != want || errors.Is(err, ErrMissed) != (want == 0) {
			t.Fatalf("got %d rows, %v; want %d", len(rows), err, want)
		}
	}
}

func TestALateReplyDoesNotAnswerTheNextPoll(t *testing.T) {
	t.Parallel()
	client, _ := serve(t, func(n int, _ string) []string {
		if n == 1 {
			time.Sleep(replyTimeout + 200*time.Millisecond)
			return []string{ioq3(0)}
		}
		return []string{ioq3(3)}
	})
	if _, err := client.Poll(t.Context(), "secret"); !errors.Is(err, ErrMissed) {
		t.Fatalf("the late poll gave %v", err)
	}
	if rows, err := client.Poll(t.Context(), "secret"); len(rows) != 3 {
		t.Errorf("the next poll gave %v, %v", rows, err)
	}
}

func TestARefusedPasswordIsNotRepeatedAtOnce(t *testing.T) {
	refusals := []string{"Bad rconpassword.\n", "No rconpassword set on the server.\n", "No rconpassword set.\n"}
	for _, refusal := range refusals {
		client, requests := serve(t, func(_ int, request string) []string {
			if strings.Contains(request, "right") {
				return []string{ioq3(1)}
			}
			return []string{refusal}
		})
		for range 5 {
			_, err := client.Poll(t.Context(), "hunter2")
			if !errors.Is(err, ErrRefused) || strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("got %v", err)
			}
		}
		if n := requests.Load(); n != 1 {
			t.Errorf("sent %d requests, want 1", n)
		}

		client.pollBackoff.until = time.Now()
		_, _ = client.Poll(t.Context(), "hunter2")
		if requests.Load() != 2 || client.pollBackoff.pause != 2*time.Minute {
			t.Errorf("after the pause: %d requests, next pause %s", requests.Load(), client.pollBackoff.pause)
		}
		if _, err := client.Poll(t.Context(), "right"); err != nil {
			t.Errorf("a new password is not tried at once: %v", err)
		}
	}
}

func TestAPasswordThatRconCannotCarryIsNotSent(t *testing.T) {
	client, requests := serve(t, func(int, string) []string { return nil })
	for _, password := range []string{"", "two words", "100%", "naïve", "a\nquit", `"quoted"`} {
		if _, err := client.Poll(t.Context(), password); err == nil || errors.Is(err, ErrMissed) {
			t.Errorf("%q: got %v", password, err)
		}
	}
	if n := requests.Load(); n != 0 {
		t.Errorf("sent %d requests", n)
	}
}

func TestTeamsAreReadAsOpenArenaPrintsThem(t *testing.T) {
	lists := func(blue, red string) string {
		return fmt.Sprintf("   R      g_blueTeamClientNumbers %q\n   R      g_redTeamClientNumbers %q\n", blue, red)
	}
	for text, want := range map[string]string{
		lists("1,12", "0"):  "map[0:red 1:blue 12:blue]",
		lists("0", "0"):     "map[]", // not a team game
		lists("2,3", "2,3"): "map[]", // nobody is blue
		lists("0,1", "0"):   "map[]", // nobody is red
		"":                  "map[]", // another game
	} {
		client, _ := serve(t, func(int, string) []string { return []string{text, "\n284 total cvars\n"} })
		if teams, _, err := client.askTeams(t.Context(), "secret"); err != nil || fmt.Sprint(teams) != want {
			t.Errorf("%s: got %v, %v", text, teams, err)
		}
	}
}

func TestTellSendsOnlyPlainText(t *testing.T) {
	client, requests := serve(t, func(_ int, request string) []string {
		if strings.Contains(request, "cmdlist") {
			return []string{"tell\n1 commands\n"}
		}
		if request != outOfBand+`rcon secret tell 3 "+50 ms, that's all"` {
			return nil
		}
		return []string{"console_tell: +50 ms\n"}
	})
	for _, text := range []string{`x"; quit`, "x\nquit", "a // b", "$rconPassword"} {
		if err := client.Tell(t.Context(), "secret", Row{Slot: 3}, text); err == nil || requests.Load() > 0 {
			t.Errorf("%q was sent", text)
		}
	}
	if err := client.Tell(t.Context(), "secret", Row{Slot: 3}, "+50 ms, that's all"); err != nil {
		t.Error(err)
	}
}

func TestAPasswordForStatusAloneKeepsPolling(t *testing.T) {
	client, requests := serve(t, func(_ int, request string) []string {
		if strings.HasSuffix(request, "status") {
			return []string{ioq3(1)}
		}
		return []string{"Bad rconpassword.\n"}
	})
	for range 3 {
		_, teamsErr := client.Roles(t.Context(), "secret")
		if _, err := client.Poll(t.Context(), "secret"); err != nil || !errors.Is(teamsErr, ErrRefused) {
			t.Fatalf("got %v and %v", err, teamsErr)
		}
	}
	if n := requests.Load(); n != 4 {
		t.Errorf("sent %d requests, want three polls and one other", n)
	}
}
