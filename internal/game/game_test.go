package game_test

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"evenping/internal/game"
	"evenping/internal/measure/transport"
	"evenping/loader"
)

// eachGame runs a test for each descriptor. Its require reports what the descriptor lacks.
func eachGame(t *testing.T, test func(g game.Game, require func(holds bool, rule string))) {
	for _, g := range game.All() {
		t.Run(g.Name, func(t *testing.T) {
			test(g, func(holds bool, rule string) {
				t.Helper()
				if !holds {
					t.Error(rule)
				}
			})
		})
	}
}

func TestEachNameLeadsToOneGame(t *testing.T) {
	// A sample's file name has the game's name before its first dash, and a [game.NAME] table cannot have a dot.
	validName := regexp.MustCompile(`^[a-z0-9]+$`)
	owners := map[string]string{}
	for _, g := range game.All() {
		if !validName.MatchString(g.Name) {
			t.Errorf("%q: a Name has only lower-case letters and digits", g.Name)
		}
		for _, name := range append([]string{g.Name}, g.Aliases...) {
			if owner, taken := owners[name]; taken {
				t.Errorf("%q is a name of both %s and %s", name, owner, g.Name)
			}
			owners[name] = g.Name
			if found, err := game.Lookup(strings.ToUpper(name)); found.Name != g.Name {
				t.Errorf("%q leads to %q, %v; want %s", name, found.Name, err, g.Name)
			}
		}
	}
}

func TestTheReleasedGamesAreAllThere(t *testing.T) {
	for name := range strings.FieldsSeq("quake2 quake3 et goldsrc source cs2 cod darkplaces quakeworld tcp") {
		if !slices.Contains(game.Names(), name) {
			t.Errorf("%s is not among %v", name, game.Names())
		}
	}
}

func TestEachDescriptorIsComplete(t *testing.T) {
	eachGame(t, func(g game.Game, require func(bool, string)) {
		require(g.Engines != "", "Engines must say what servers this is for")
		require(g.Protocol == game.UDP || g.Protocol == game.TCP, "Protocol must be UDP or TCP")
		require(0 < g.MaxPing && g.MaxPing <= time.Second, "MaxPing must be above 0, and at most a second")
		require(slices.Contains(game.Names(), g.Family()), "VariantOf must name a game that is no variant itself")
		for _, hazard := range g.Rcon.Hazards {
			require(hazard.Variable != "" && hazard.Check != nil, "each of Hazards needs a Variable and a Check")
		}
		if g.Roster != game.FromRcon {
			return
		}
		require(g.Port != 0, "a game with rcon needs its default Port")
		require(0 < g.Rcon.MinGap && g.Rcon.MinGap <= g.Rcon.MeanGap,
			"Rcon needs a MinGap, and a MeanGap that is no shorter")
		require(g.Ping.Samples > 0 && g.Ping.History > 0 && g.Ping.UsualGap > 0, "Ping needs Samples, History and UsualGap")
	})
}

func TestEachDescriptorIsConsistent(t *testing.T) {
	eachGame(t, func(g game.Game, require func(bool, string)) {
		canBeTimed := g.Packets.Format != ""
		require(canBeTimed || g.Packets == game.Packets{}, "Packets without a Format cannot be Confirmed or have LateAcks")
		require(canBeTimed || g.Ping != game.Ping{}, "round trips need Packets.Format, or a Ping that the game reports")
		require(canBeTimed || g.Roster != game.FromTraffic, "a roster from traffic needs Packets.Format")
		require((g.Protocol == game.TCP) == (g.Packets.Format == "tcp"),
			`the packet format "tcp" is that of every TCP game`)
		require(max(g.Rcon.MeanGap, g.Rcon.ShortestInterval()) <= game.DefaultInterval,
			"Rcon's gaps must allow a poll at the default interval")

		require(reflect.ValueOf(g.Rcon).IsZero() || g.Roster == game.FromRcon, "Rcon needs a Dialect")
		require(len(g.Rcon.Tell) < 2 || g.Rcon.Dialect == "quake3", "only the quake3 dialect can choose among Rcon.Tell")
		for _, format := range g.Rcon.Tell {
			command := fmt.Sprintf(format, 7, "hello")
			require(!strings.Contains(command, "%!"), "Rcon.Tell must have a %d for the slot, and then a %s for the text")
		}
	})
}

func TestWhatADescriptorNamesExists(t *testing.T) {
	eachGame(t, func(g game.Game, require func(bool, string)) {
		if g.Packets.Sampled {
			known := g.Packets.Format == transport.Auto || slices.Contains(transport.Formats(), g.Packets.Format)
			require(known, "a Sampled format must be one of those in internal/measure/transport")
		} else if g.Packets.Format != "" {
			_, err := loader.ParseFormat(g.Packets.Format)
			require(err == nil, fmt.Sprint("Packets.Format: ", err))
		}
	})
}

func TestTheSampledFormatsAreThoseThatCanBeRead(t *testing.T) {
	if !slices.Equal(game.SampledFormats, transport.Formats()) || game.AutoFormat != transport.Auto {
		t.Errorf("SampledFormats must be %q, and AutoFormat %q", transport.Formats(), transport.Auto)
	}
}

// CS2 has no sv_rcon_whitelist_address, and keeps its other sv_rcon_ variables for Valve's developers.
func TestCS2GetsNoAdviceThatItCannotFollow(t *testing.T) {
	cs2, err := game.Lookup("cs2")
	if err != nil {
		t.Fatal(err)
	}
	advice := strings.Join(cs2.Warnings, "\n")
	if strings.Contains(advice, "sv_rcon_") || !strings.Contains(advice, "ban") {
		t.Errorf("got %q", advice)
	}
}
