package transport

import (
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/pelletier/go-toml/v2"
)

func TestASelectorPicksItsFormsPacketsAndNoAnswerToAQuery(t *testing.T) {
	answers := map[string][]string{
		"raknet":     {"\x1c\x00\x00\x00\x00\x00\x00\x00\x01", "\xc0\x00\x01\x01\x00\x00\x00"},
		"teeworlds":  {strings.Repeat("\xff", 10) + "inf3", "\x21\x00\x00\x00\x01\x00\x00\x00\x02inf3"},
		"litenetlib": {"\x08server", "\x09server"},
		"luanti":     {"\x4f\x45\x74\x03\x00\x01\x00\x00\x00\x00\x01"},
		"enet":       {string(enet.ack(1))},
	}
	for _, r := range readers {
		for name, p := range protocols {
			if r.sent(p.sent(70)) != nil && !r.selector.picks(p.sent(70)) {
				t.Errorf("%s reads a packet of %s that it does not pick", r.format, name)
			}
		}
		for _, answer := range answers[r.format] {
			if r.selector.picks([]byte(answer)) {
				t.Errorf("%s picks %q", r.format, answer)
			}
		}
	}
}

func TestInTheCapturesASelectorPicksThePacketsThatAreAcknowledged(t *testing.T) {
	paths, _ := filepath.Glob("../../../loader/internal/replay/testdata/*.pcap")
	formats := map[string]bool{}
	for _, path := range paths {
		packets := readCapture(t, path)
		tracker := NewTracker(Auto)
		for _, p := range packets {
			tracker.Add(p)
		}
		tracker.Players(packets[len(packets)-1].At)
		selector, known := tracker.Selector()
		if known != (len(tracker.players) > 0) {
			t.Errorf("%s has %d players, and known is %t", path, len(tracker.players), known)
		}
		if !known {
			continue
		}
		formats[tracker.form.format] = true

		var picked, numbered, both int
		for _, p := range packets {
			isPicked := !p.FromClient && selector.picks(p.Payload)
			isNumbered := !p.FromClient && tracker.form.sent(p.Payload) != nil
			if isPicked {
				picked++
			}
			if isNumbered {
				numbered++
			}
			if isPicked && isNumbered {
				both++
			}
		}
		t.Logf("%s: %d picked, %d numbered, %d both", filepath.Base(path), picked, numbered, both)
		// KCP's data often follows an acknowledgement in one packet, and is then not picked.
		if both < picked || both < numbered/4 {
			t.Errorf("%s: the selector does not fit", path)
		}
	}
	if len(formats) != len(Formats())-1 { // LiteNetLib has no capture
		t.Errorf("the captures have %v", formats)
	}
}

func readCapture(t *testing.T, path string) (packets []Packet) {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var description struct{ Server netip.AddrPort }
	text, err := os.ReadFile(strings.TrimSuffix(path, ".pcap") + ".toml")
	must(err)
	must(toml.Unmarshal(text, &description))
	file, err := os.Open(path)
	must(err)
	defer file.Close()
	capture, err := pcapgo.NewReader(file)
	must(err)

	for {
		data, info, err := capture.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return packets
		}
		must(err)
		udp, ok := gopacket.NewPacket(data, capture.LinkType(), gopacket.Lazy).TransportLayer().(*layers.UDP)
		if ok && !IsQuery(udp.Payload) {
			packets = append(packets, Packet{
				Client: ann, FromClient: uint16(udp.DstPort) == description.Server.Port(),
				At: info.Timestamp, Payload: udp.Payload, Length: len(udp.Payload),
			})
		}
	}
}

// picks does what the kernel does with a Selector.
func (s Selector) picks(payload []byte) bool {
	return int(s.Offset) < len(payload) && payload[s.Offset]&s.Mask == s.Value
}
