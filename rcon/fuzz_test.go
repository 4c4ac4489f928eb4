package rcon

import (
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"evenping/test/standin"
)

func FuzzQuake2(f *testing.F)       { fuzzParser(f, "quake2") }
func FuzzQuake3(f *testing.F)       { fuzzParser(f, "quake3") }
func FuzzUnvanquished(f *testing.F) { fuzzParser(f, "unvanquished") }
func FuzzMohaa(f *testing.F)        { fuzzParser(f, "mohaa") }
func FuzzBOIII(f *testing.F)        { fuzzParser(f, "boiii") }
func FuzzH1Mod(f *testing.F)        { fuzzParser(f, "h1mod") }
func FuzzCoD(f *testing.F)          { fuzzParser(f, "cod") }
func FuzzGoldSrc(f *testing.F)      { fuzzParser(f, "goldsrc") }
func FuzzSource(f *testing.F)       { fuzzParser(f, "source") }
func FuzzCS2(f *testing.F)          { fuzzParser(f, "cs2") }
func FuzzDarkPlaces(f *testing.F)   { fuzzParser(f, "darkplaces") }
func FuzzQuakeWorld(f *testing.F)   { fuzzParser(f, "quakeworld") }
func FuzzBattlEye(f *testing.F)     { fuzzParser(f, "battleye") }
func FuzzWebRcon(f *testing.F)      { fuzzParser(f, "webrcon") }

func fuzzParser(f *testing.F, dialect string) {
	for _, s := range samples(f) {
		if s.game.Dialect == dialect {
			f.Add(s.text, uint16(len(s.text)/2))
		}
	}
	for _, engine := range standin.Engines {
		if engine.Dialect == dialect {
			f.Add(engine.Status(standin.Players(2)), uint16(0))
		}
	}
	f.Fuzz(func(t *testing.T, text string, boundary uint16) {
		r := reply{text: text, saved: boundary == 0, timedOut: boundary%2 == 1}
		if boundary > 0 {
			r.boundaries = []int{int(boundary)}
		}
		rows, err := dialects[dialect].readStatus(r)
		if err != nil && !errors.Is(err, ErrMissed) && !errors.Is(err, ErrRefused) {
			t.Errorf("an error of no known kind: %v", err)
		}
		for _, row := range rows {
			checkRow(t, row)
		}
	})
}

// checkRow checks what holds for every row, whatever the reply was.
func checkRow(t *testing.T, row Row) {
	if strings.ContainsFunc(row.Name, unicode.IsControl) || !utf8.ValidString(row.Name) {
		t.Errorf("%q is not safe to print", row.Name)
	}
	ip := row.Addr.Addr()
	hasAddress := ip.IsValid() && !ip.IsUnspecified() && !ip.Is4In6() && ip.Zone() == ""
	if row.Skip == "" && (!hasAddress || row.Slot < 0 || row.Ping < 0 || row.Ping >= pingCap) {
		t.Errorf("%+v counts as measured", row)
	}
	if row.Skip == NoPing && !hasAddress {
		t.Errorf("%+v waits for a ping, but has no address", row)
	}
}

// Wherever the bytes of a connection are cut, the first part gives the same packet or asks for more.
func FuzzTCPFraming(f *testing.F) {
	refusal := packet{1, kindText, ""}.encode() + packet{-1, kindLoginResult, ""}.encode()
	f.Add([]byte(refusal+packet{2, kindText, "#end\n"}.encode()), uint16(13))
	f.Add([]byte("HTTP/1.1 400 Bad Request\r\n"), uint16(4))
	f.Fuzz(func(t *testing.T, data []byte, cut uint16) {
		for {
			p, n, err := decodePacket(data)
			if err != nil || n == 0 {
				return
			}
			if again, _, err := decodePacket([]byte(p.encode())); again != p || err != nil {
				t.Fatalf("%+v comes back as %+v, %v", p, again, err)
			}
			if _, early, err := decodePacket(data[:int(cut)%n]); early != 0 || err != nil {
				t.Fatalf("a part of %+v gives %d bytes, %v", p, early, err)
			}
			data = data[n:]
		}
	})
}
