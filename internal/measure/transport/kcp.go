package transport

import (
	"encoding/binary"
	"strconv"
	"time"

	"evenping/balancer"
)

// A KCP packet is segments, each with a little-endian header: conversation (4), command (1), fragment (1),
// window (2), send time (4), sequence (4), next expected sequence (4), length of the data (4).
// Libraries put headers of their own before the first.
var kcpReaders = []reader{
	kcpAfter(0),
	kcpAfter(5),  // Mirror's kcp2k: a channel and a cookie
	kcpAfter(8),  // kcp-go with error correction
	kcpAfter(20), // kcp-go with the cipher "none": a nonce and a checksum
	kcpAfter(28), // kcp-go with both
}

const (
	kcpHeaderLen = 24

	kcpData        = 81
	kcpAck         = 82
	kcpLastCommand = 84
)

func kcpAfter(offset int) reader {
	return reader{
		format:       "kcp",
		variant:      strconv.Itoa(offset),
		sent:         func(payload []byte) []id { return kcpSegments(skip(payload, offset), kcpData) },
		acknowledged: func(payload []byte) []id { return kcpSegments(skip(payload, offset), kcpAck) },
		selector:     Selector{Offset: uint8(offset + 4), Mask: 0xff, Value: kcpData},
		rise:         balancer.Rise{PerSecond: 5 * time.Millisecond},
	}
}

// kcpSegments names the segments with a command by their conversation and send time. Unlike
// the sequence, those are the same for a packet's later segments, which may lie beyond its head.
func kcpSegments(data []byte, command byte) (ids []id) {
	for len(data) >= kcpHeaderLen && kcpData <= data[4] && data[4] <= kcpLastCommand {
		conversation := binary.LittleEndian.Uint32(data)
		sendTime := binary.LittleEndian.Uint32(data[8:])
		length := binary.LittleEndian.Uint32(data[20:])
		if data[4] == command {
			ids = append(ids, id(conversation)<<32|id(sendTime))
		}
		data = skip(data[kcpHeaderLen:], int(min(length, 1<<16)))
	}
	return ids
}
