package rules

import (
	"net/netip"
	"testing"

	"evenping/internal/bpfobj"
	"evenping/internal/bpfobj/bpftest"
)

func TestAPortHasAFormatThatReadsAllItsGames(t *testing.T) {
	const (
		opaque  = bpfobj.CFormatFORMAT_OPAQUE
		quake3  = bpfobj.CFormatFORMAT_QUAKE3
		netchan = bpfobj.CFormatFORMAT_NETCHAN
		goldsrc = bpfobj.CFormatFORMAT_GOLDSRC
	)
	for _, test := range []struct {
		formats []bpfobj.CFormat
		want    bpfobj.CFormat
	}{
		{[]bpfobj.CFormat{quake3, quake3}, quake3},
		{[]bpfobj.CFormat{quake3, netchan}, opaque},
		{[]bpfobj.CFormat{netchan, goldsrc, netchan}, goldsrc},
		{[]bpfobj.CFormat{netchan, goldsrc, quake3}, opaque},
	} {
		games := Games{}
		for i, format := range test.formats {
			game := gameOn(bpfobj.CProtocolPROTOCOL_UDP, 27015)
			game.Addr = netip.AddrFrom4([4]byte{192, 0, 2, byte(1 + i)})
			games[game] = format
		}
		ports, err := games.ports()
		bpftest.Must(t, err)
		got := ports[bpfobj.CGameKey{Port: 27015, Protocol: bpfobj.CProtocolPROTOCOL_UDP}].Format
		if got != test.want {
			t.Errorf("%v: got %d, want %d", test.formats, got, test.want)
		}
	}
}
