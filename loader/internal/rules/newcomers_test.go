package rules

import (
	"testing"

	"evenping/internal/bpfobj"
	"evenping/internal/bpfobj/bpftest"
	"evenping/loader/internal/bpfmaps"
)

func TestOnlyAUDPGameLosesItsRuleForAnyClient(t *testing.T) {
	r := newRules(t, nil)
	tcpGame := gameOn(bpfobj.CProtocolPROTOCOL_TCP, 2)
	games := Games{udpGame: bpfobj.CFormatFORMAT_NETCHAN, tcpGame: bpfobj.CFormatFORMAT_TCP}
	bpftest.Must(t, r.SetGames(games))
	bpftest.Must(t, r.SetNewcomers(udpGame, Newcomers{Learn: true}))
	bpftest.Must(t, r.SetDelays(udpGame, nil))
	wantRules(t, r, bpfobj.CMapDelays, map[bpfmaps.Key]uint64{udpGame.ToAnyClient(): 0, tcpGame.ToAnyClient(): 0})

	// The next agent finds the rule, and has no use for it.
	next, err := New(r.maps)
	bpftest.Must(t, err)
	defer next.Close()
	bpftest.Must(t, next.Restore())
	bpftest.Must(t, next.SetGames(games))
	for game := range games {
		bpftest.Must(t, next.SetNewcomers(game, Newcomers{}))
	}
	wantRules(t, next, bpfobj.CMapDelays, map[bpfmaps.Key]uint64{tcpGame.ToAnyClient(): 0})
}
