package games

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"evenping/test/internal/rig"
)

const capturesFolder = "../../loader/internal/replay/testdata"

var captureName = flag.String("capture", "", "save a player's packets for replay under this name, GAME-ENGINE")

// captureIfAsked saves some seconds of a player's packets, and their description. No delay may be in force.
func (m *playerLines) captureIfAsked(line *rig.Line, d time.Duration) {
	m.t.Helper()
	if *captureName == "" {
		return
	}
	packets, span := line.Record(d)
	if len(packets) == 0 {
		m.t.Fatal("there are no packets to capture")
	}
	description := fmt.Sprintf("engine = \"\"\nclient = \"\"\nserver = %q\nround_trip_us = %d\n",
		m.testbed.game, line.RoundTripOnTime(span)/time.Microsecond)

	path := filepath.Join(capturesFolder, *captureName)
	rig.Must(m.t, os.WriteFile(path+".pcap", encodePcap(m.t, packets), 0o644))
	rig.Must(m.t, os.WriteFile(path+".toml", []byte(description), 0o644))
	m.t.Logf("captured %d packets; name the engine and the client in %s.toml", len(packets), path)
}

// encodePcap gives each packet the headers of IPv4 and UDP. It leaves out any with the rcon password in it.
func encodePcap(t *testing.T, packets []rig.Packet) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := pcapgo.NewWriter(&file)
	rig.Must(t, writer.WriteFileHeader(1<<16, layers.LinkTypeRaw))
	for _, p := range packets {
		if strings.Contains(string(p.Payload), rig.Password) {
			continue
		}
		data := withHeaders(t, p)
		info := gopacket.CaptureInfo{Timestamp: p.At, CaptureLength: len(data), Length: len(data)}
		rig.Must(t, writer.WritePacket(info, data))
	}
	return file.Bytes()
}

func withHeaders(t *testing.T, p rig.Packet) []byte {
	t.Helper()
	ip := &layers.IPv4{
		Version:  4,
		TTL:      64,
		Protocol: layers.IPProtocolUDP,
		SrcIP:    p.From.Addr().AsSlice(),
		DstIP:    p.To.Addr().AsSlice(),
	}
	udp := &layers.UDP{SrcPort: layers.UDPPort(p.From.Port()), DstPort: layers.UDPPort(p.To.Port())}
	rig.Must(t, udp.SetNetworkLayerForChecksum(ip))

	buffer := gopacket.NewSerializeBuffer()
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	rig.Must(t, gopacket.SerializeLayers(buffer, options, ip, udp, gopacket.Payload(p.Payload)))
	return buffer.Bytes()
}
