package replay

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"github.com/pelletier/go-toml/v2"

	"evenping/bpf"
	"evenping/bpf/bpftest"
	"evenping/internal/game"
	"evenping/internal/measure/transport"
)

// traffic is one player's packets, and the truth about them.
type traffic struct {
	name string
	// format is the one that the game's descriptor names, or empty if none can read the packets.
	format    string
	roundTrip time.Duration
	packets   []packet
}

// isReadInKernel is false for a format that only user space reads.
func (tr traffic) isReadInKernel() bool {
	_, ok := bpf.Formats[tr.format]
	return ok
}

// captures returns the traffic that was recorded on real servers.
func captures(t *testing.T) (all []traffic) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.pcap")
	if len(paths) == 0 {
		t.Fatalf("there are no captures: %v", err)
	}
	for _, path := range paths {
		all = append(all, readCapture(t, strings.TrimSuffix(path, ".pcap")))
	}
	return all
}

func readCapture(t *testing.T, path string) traffic {
	t.Helper()
	var description struct {
		Engine, Client, Format string
		Server                 netip.AddrPort
		RoundTripUs            time.Duration `toml:"round_trip_us"`
	}
	text, err := os.ReadFile(path + ".toml")
	bpftest.Must(t, err)
	bpftest.Must(t, toml.Unmarshal(text, &description))
	if description.Engine == "" || description.Client == "" {
		t.Fatalf("%s.toml must name the engine and the client, with their revisions", path)
	}

	name := filepath.Base(path)
	gameName, _, _ := strings.Cut(name, "-")
	descriptor, err := game.Lookup(gameName)
	bpftest.Must(t, err)
	format := descriptor.Packets.Format
	if format == transport.Auto {
		format = description.Format
	}
	return traffic{
		name:      name,
		format:    format,
		roundTrip: description.RoundTripUs * time.Microsecond,
		packets:   readPcap(t, path+".pcap", description.Server),
	}
}

func readPcap(t *testing.T, path string, server netip.AddrPort) (packets []packet) {
	t.Helper()
	file, err := os.ReadFile(path)
	bpftest.Must(t, err)
	reader, err := pcapgo.NewReader(bytes.NewReader(file))
	bpftest.Must(t, err)

	var start time.Time
	for {
		data, info, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return packets
		}
		bpftest.Must(t, err)
		udp, ok := gopacket.NewPacket(data, reader.LinkType(), gopacket.Lazy).TransportLayer().(*layers.UDP)
		if !ok {
			t.Fatalf("%s: packet %d is not UDP", path, len(packets)+1)
		}
		if start.IsZero() {
			start = info.Timestamp
		}
		packets = append(packets, packet{
			at:         info.Timestamp.Sub(start),
			fromClient: uint16(udp.DstPort) == server.Port(),
			payload:    udp.Payload,
		})
	}
}
