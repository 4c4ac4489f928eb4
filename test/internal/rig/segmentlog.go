package rig

import (
	"maps"
	"sync"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
)

// SegmentLog notes when each TCP segment over IPv4 passes a device.
// One at each end of a connection times a real game's own packets.
type SegmentLog struct {
	t T

	mu       sync.Mutex
	passed   map[segmentID]time.Time
	dataSeen map[dataID]bool
	data     []dataSegment
}

// dataID is the same in a segment and in its retransmission.
type dataID struct {
	from, to layers.TCPPort
	end      uint32
}

type dataSegment struct {
	at       time.Time
	from     layers.TCPPort
	repeated bool
}

// segmentID is the same at both ends.
type segmentID struct {
	ipID                      uint16
	sequence, acknowledgement uint32
}

// LogSegments watches an Ethernet device until the test ends.
func LogSegments(h *Host, device string) *SegmentLog {
	h.t.Helper()
	l := &SegmentLog{t: h.t, passed: map[segmentID]time.Time{}, dataSeen: map[dataID]bool{}}
	capture(h, device, l.note)
	return l
}

// capture passes on each packet of an Ethernet device in the background, until stop is called or the test ends.
func capture(h *Host, device string, handle func(gopacket.Packet, time.Time)) (stop func()) {
	h.t.Helper()
	var socket *pcapgo.EthernetHandle
	h.Do(func() (err error) {
		socket, err = pcapgo.NewEthernetHandle(device)
		return err
	})
	stop = func() { socket.Close() }
	h.t.Cleanup(stop)
	go func() {
		for {
			frame, info, err := socket.ReadPacketData()
			if err != nil {
				return
			}
			handle(gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Default), info.Timestamp)
		}
	}()
	return stop
}

func (l *SegmentLog) note(packet gopacket.Packet, at time.Time) {
	ip, isIPv4 := packet.NetworkLayer().(*layers.IPv4)
	tcp, isTCP := packet.TransportLayer().(*layers.TCP)
	if !isIPv4 || !isTCP {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.passed[segmentID{ip.Id, tcp.Seq, tcp.Ack}] = at
	if len(tcp.Payload) > 0 {
		id := dataID{from: tcp.SrcPort, to: tcp.DstPort, end: tcp.Seq + uint32(len(tcp.Payload))}
		l.data = append(l.data, dataSegment{at: at, from: tcp.SrcPort, repeated: l.dataSeen[id]})
		l.dataSeen[id] = true
	}
}

// SegmentCount counts segments with data. Down and Up are new ones, from the server and to it.
type SegmentCount struct{ Down, Up, Retransmitted int }

// Count sees every retransmission only where nothing is lost on the way.
func (l *SegmentLog) Count(serverPort uint16, span Span) (count SegmentCount) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, segment := range l.data {
		switch {
		case !span.has(segment.at):
		case segment.repeated:
			count.Retransmitted++
		case segment.from == layers.TCPPort(serverPort):
			count.Down++
		default:
			count.Up++
		}
	}
	return count
}

func (l *SegmentLog) snapshot() map[segmentID]time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.passed)
}

// RoundTrip is the median time of the span's segments on their way to the other end, plus that of those coming back.
func (l *SegmentLog) RoundTrip(other *SegmentLog, span Span) time.Duration {
	l.t.Helper()
	var out, back []time.Duration
	passedThere := other.snapshot()
	for id, here := range l.snapshot() {
		there, ok := passedThere[id]
		switch {
		case !ok || !span.has(here):
		case here.Before(there):
			out = append(out, there.Sub(here))
		default:
			back = append(back, here.Sub(there))
		}
	}
	if len(out) == 0 || len(back) == 0 {
		l.t.Fatalf("%d segments went to the other end, and %d came back", len(out), len(back))
	}
	return Quantile(out, 0.5) + Quantile(back, 0.5)
}
