package setup

import (
	"io/fs"
	"net/netip"
	"strings"
	"testing"

	"evenping/internal/game"
)

func TestThePasswordIsTheOneThatTheEngineWouldUse(t *testing.T) {
	const (
		home = "/home/q/.q3a/baseq3/"
		base = "/srv/q/baseq3/"
	)
	type files = map[string]string
	for name, c := range map[string]struct {
		game, args string
		files      files
		// want is the password and its place, or a part of the error.
		want string
	}{
		"the command line": {"quake3", "+set RconPassword a +set rconPassword b +map q3dm1", nil, "b the command line"},
		"a file as people type it": {
			"quake3", "+exec server",
			files{base + "server.cfg": "// set rconPassword old\r\nmap a;\tseta  RCONPASSWORD \"x;y//z\" // new\r\n" +
				"/* set rconPassword\n rconPassword no */ say \"; rconPassword no\""},
			"x;y//z " + base + "server.cfg",
		},
		"a comment right after it": {
			"quake3", "+exec s.cfg", files{base + "s.cfg": "rconPassword a/b//c"}, "a/b " + base + "s.cfg",
		},
		"the home before the installation": {
			"quake3", "+exec s.cfg", files{base + "s.cfg": "rconPassword a", home + "s.cfg": "rconPassword b"},
			"b " + home + "s.cfg",
		},
		"a mod before the base game": {
			"quake3", "+set fs_game osp +exec s.cfg",
			files{home + "s.cfg": "rconPassword a", "/srv/q/osp/s.cfg": "rconPassword b"}, "b /srv/q/osp/s.cfg",
		},
		"no usual home beside a named one": {
			"quake3", "+set fs_homepath own +exec s.cfg", files{home + "s.cfg": "rconPassword a"}, "neither",
		},
		"as Debian starts OpenArena": {
			"quake3", "+set com_basegame baseoa +set fs_basepath /usr/lib/oa +set com_homepath server.oa +exec etc/s.cfg",
			files{"/usr/lib/oa/baseoa/etc/s.cfg": "set rconPassword a"}, "a /usr/lib/oa/baseoa/etc/s.cfg",
		},
		"a file that runs another": {
			"quake3", "+exec s.cfg", files{base + "s.cfg": "rconPassword a\nexec p.cfg\nexec gone", base + "p.cfg": "rconPassword b"},
			"b " + base + "p.cfg",
		},
		"one that is switched off again": {
			"quake3", "+exec s.cfg", files{base + "s.cfg": "rconPassword a\nrconPassword \"\""}, "neither",
		},
		"two that differ": {
			"quake3", "+set rconPassword a +exec s.cfg", files{base + "s.cfg": "rconPassword b"},
			"the command line and " + base + "s.cfg set different ones",
		},
		"a file that runs itself": {"quake3", "+exec s", files{base + "s.cfg": "exec s"}, "more than 200 config files"},
		"Source": {
			"source", "-game tf -port 27016", files{"/srv/q/tf/cfg/server.cfg": `rcon_password "a"`},
			"a /srv/q/tf/cfg/server.cfg",
		},
	} {
		g, _ := game.Lookup(c.game)
		line := parseCommandLine(strings.Fields(c.args))
		search := passwordSearch{
			console: g.Console,
			folders: configFolders(g.Console, line, owner{home: "/home/q", workingDir: "/srv/q"}),
			read: func(path string) (string, error) {
				if text, ok := c.files[path]; ok {
					return text, nil
				}
				return "", fs.ErrNotExist
			},
		}
		found, err := search.run(line)
		got := found.value + " " + found.from
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q and the error %v, want %q", name, got, err, c.want)
		}
	}
}

func TestTheGamesPortIsPickedFromAllThatAServerHas(t *testing.T) {
	for _, c := range []struct {
		addrs    string
		expected uint16
		want     string
	}{
		{"0.0.0.0:27005 0.0.0.0:27020 0.0.0.0:27016 0.0.0.0:26900", 27015, "0.0.0.0:27016"},
		{"[::]:27960 0.0.0.0:27961", 27960, "0.0.0.0:27961"},
		{"[::]:20000", 27960, "[::]:20000"},
	} {
		var addrs []netip.AddrPort
		for addr := range strings.FieldsSeq(c.addrs) {
			addrs = append(addrs, netip.MustParseAddrPort(addr))
		}
		if got := gameAddr(addrs, c.expected).String(); got != c.want {
			t.Errorf("of %s it is %s, want %s", c.addrs, got, c.want)
		}
	}
}
