// This program uses every exported name of the released packages, as a user's program could.
//
// Do not change it to follow a change in those packages: if it stops building, so do users' programs.
// The functions named _ are only compiled. They list each type's fields and methods.
package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"evenping/balancer"
	"evenping/bpf"
	"evenping/rcon"
)

var failed bool

func main() {
	balancerConstants()
	loaderConstants()
	rconConstants()
	checkErrors()
	checkGameNames()
	checkPrograms()
	checkBalancing()
	if failed {
		os.Exit(1)
	}
	fmt.Println("ok")
}

// A call of one of these compiles only if its argument has the stated type.

func variable[T any](*T)         {}
func function[T any](T)          {}
func canCompare[T comparable](T) {}
func isString[T ~string](T)      {}
func isUint8[T ~uint8](T)        {}
func isUint32[T ~uint32](T)      {}

func constant[T comparable](name string, got, want T) { check(name, got, want) }

func check[T comparable](what string, got, want T) {
	if got != want {
		fmt.Printf("%s is %v, and was released as %v\n", what, got, want)
		failed = true
	}
}

func checkErrors() {
	check("ErrNoPassword as an ErrRefused", errors.Is(rcon.ErrNoPassword, rcon.ErrRefused), true)
	check("ErrBanned as an ErrRefused", errors.Is(rcon.ErrBanned, rcon.ErrRefused), true)
	check("ErrSilent as an ErrMissed", errors.Is(rcon.ErrSilent, rcon.ErrMissed), true)
	check("ErrWrongGame as an ErrMissed", errors.Is(rcon.ErrWrongGame, rcon.ErrMissed), true)
}

// gameNames has the words that rcon.Lookup takes, by the Name that it returns.
var gameNames = map[string]string{
	"quake2":     "quake2 q2 yamagi yquake2 q2pro r1q2",
	"quake3":     "quake3 q3 q3a ioquake3 ioq3 openarena quake3e urbanterror openjk",
	"et":         "et etlegacy etl enemyterritory wolfet etpro",
	"goldsrc":    "goldsrc hlds rehlds halflife hl cs16 cs1.6 cstrike czero dod tfc xash3d xash",
	"source":     "source srcds tf2 css gmod garrysmod csgo l4d l4d2 dods hl2dm",
	"cs2":        "cs2 counterstrike2",
	"cod":        "cod callofduty cod2 cod4 cod4x cod5 codwaw mw2 iw4x blackops cod7",
	"darkplaces": "darkplaces xonotic nexuiz",
	"quakeworld": "quakeworld qw mvdsv ktx",
	"tcp":        "tcp minecraft terraria mmorpg",
}

func checkGameNames() {
	for name, words := range gameNames {
		for _, word := range strings.Fields(words) {
			game, err := rcon.Lookup(word)
			check("the error of looking up "+word, err, nil)
			check("the name of "+word, game.Name, name)
			check("HasRcon of "+word, game.HasRcon(), name != "tcp")
		}
	}
}

func checkPrograms() {
	spec, err := bpf.Spec()
	check("the error of bpf.Spec", err, nil)
	check("whether bpf.Spec has programs", err == nil && len(spec.Programs) > 0, true)
}

// checkBalancing sets only released fields, so any that are added must work at their zero value.
func checkBalancing() {
	const ms = time.Millisecond
	b := balancer.New(balancer.Settings{
		MaxPing:  150 * ms,
		MaxAdded: 150 * ms,
		Source:   balancer.Rcon,
		Policy:   balancer.Highest,
		Ramp:     balancer.Immediate,
	})
	var added [2]time.Duration
	for second := range 30 {
		round := balancer.Round{Now: time.Unix(1e9+int64(second), 0)}
		for slot, distance := range []time.Duration{10 * ms, 70 * ms} {
			round.Players = append(round.Players, balancer.Player{
				Slot:    slot,
				Addr:    netip.MustParseAddrPort(fmt.Sprintf("198.51.100.%d:27960", 10+slot)),
				Stamped: added[slot],
				Ping:    balancer.Ping{At: round.Now, Valid: true, RTT: distance + added[slot]},
			})
		}
		for slot, decision := range b.Step(round).Decisions {
			added[slot] = decision.Added
		}
	}
	check("the delay of the nearer player", added[0].Round(5*ms), 60*ms)
	check("the delay of the slowest player", added[1].Round(5*ms), 0)
}
