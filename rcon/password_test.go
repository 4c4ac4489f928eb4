package rcon

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"evenping/test/standin"
)

func TestAPasswordThatLooksLikeACommentWorks(t *testing.T) {
	eachEngine(t, func(t *testing.T, engine standin.Engine) {
		if engine.Dialect == "webrcon" {
			return // a URL's path cannot carry one, and CheckPassword says so
		}
		for _, password := range []string{"hunter//2", "hunter/*2", "//hunter2", "a/*b*/c"} {
			server, client := connect(t, engine, password)
			if _, err := client.Poll(t.Context(), password); err != nil || server.Record().BadLogins > 0 {
				t.Errorf("%q: got %v, and the server saw %+v", password, err, server.Record())
			}
		}
	})
}

func TestAPasswordThatWorksOnlyWithoutQuotesWorks(t *testing.T) {
	t.Parallel()
	// `set rconPassword hunter//2` in a server's configuration leaves it with "hunter".
	server, cutsComments := connect(t, standin.Named("quake3"), "hunter")
	// Some of Call of Duty's later clients compare all up to the first space.
	takesQuotesLiterally, requests := serveRaw(t, lookup(t, "cod"), func(_ int, request string) []string {
		if request != outOfBand+"rcon hunter//2 status" {
			return []string{quakePrint + "Invalid password.\n"}
		}
		return []string{quakePrint + standin.Named("iw4x").Status(nil)}
	})
	var both sync.WaitGroup
	for _, client := range []*Client{cutsComments, takesQuotesLiterally} {
		both.Go(func() {
			for range 2 {
				if _, err := client.Poll(t.Context(), "hunter//2"); err != nil {
					t.Errorf("%s: %v", client.engine.Dialect, err)
				}
				time.Sleep(client.engine.MinGap)
			}
		})
	}
	both.Wait()
	if r := server.Record(); r.BadLogins > 1 || r.Limited > 0 || requests.Load() > 3 {
		t.Errorf("the form was not remembered: %+v, and %d requests", r, requests.Load())
	}
}

func TestAWrongPasswordWithACommentIsTriedOnceInEachForm(t *testing.T) {
	t.Parallel()
	server, client := connect(t, standin.Named("quake3"), password)
	for range 4 {
		if _, err := client.Poll(t.Context(), "wrong//2"); !errors.Is(err, ErrRefused) {
			t.Fatalf("got %v", err)
		}
	}
	if r := server.Record(); r.BadLogins != 2 || r.Limited > 0 {
		t.Errorf("the server saw %+v", r)
	}
}

func TestAPasswordThatXashAltersIsNamedAndStillWorksOnHLDS(t *testing.T) {
	t.Parallel()
	for password, cause := range map[string]string{"hunter%2": "%", `hunter2\`: "backslash"} {
		xash, client := connect(t, standin.Named("xash3d"), password)
		_, err := client.Poll(t.Context(), password)
		if err == nil || errors.Is(err, ErrMissed) || xash.Record().Logins > 0 {
			t.Errorf("%q: got %v, and the server saw %+v", password, err, xash.Record())
		} else if !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v", password, err)
		}

		_, client = connect(t, standin.Named("hlds"), password)
		if _, err := client.Poll(t.Context(), password); err != nil {
			t.Errorf("%q on HLDS: %v", password, err)
		}
	}
}

func TestMvdsvGetsAPlainPasswordWithASpaceWhole(t *testing.T) {
	t.Parallel()
	server, client := connect(t, standin.Named("mvdsv"), "two words")
	server.Set("sv_crypt_rcon", "0")
	if _, err := client.Poll(t.Context(), "two words"); err != nil {
		t.Error(err)
	}
}
