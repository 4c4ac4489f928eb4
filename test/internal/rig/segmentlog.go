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

	mu     sync.Mutex
	passed map[segmentID]time.Time
}

// segmentID is the same at both ends.
type segmentID struct {
	ipID                      uint16
	sequence, acknowledgement uint32
}

// LogSegments watches an Ethernet device until the test ends.
func LogSegments(h *Host, device string) *SegmentLog {
	h.t.Helper()
	var capture *pcapgo.EthernetHandle
	h.Do(func() (err error) {
		capture, err = pcapgo.NewEthernetHandle(device)
		return err
	})
	h.t.Cleanup(func() { capture.Close() })

	l := &SegmentLog{t: h.t, passed: map[segmentID]time.Time{}}
	go func() {
		for {
			frame, info, err := capture.ReadPacketData()
			if err != nil {
				return
			}
			l.note(gopacket.NewPacket(frame, layers.LayerTypeEthernet, gopacket.Default), info.Timestamp)
		}
	}()
	return l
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
