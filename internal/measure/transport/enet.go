package transport

import (
	"bytes"
	"encoding/binary"

	"evenping/balancer"
)

// An ENet packet starts with flags and a peer (2). One that asks for an acknowledgement goes on with its send
// time (2). Then comes a checksum (4), if the game has turned that on, and the commands. Acknowledgements come first.
var enetReaders = []reader{enetWith("plain", 0), enetWith("checksum", 4)}

const (
	enetHasSendTime = 0x80
	enetCompressed  = 0x40

	// An acknowledgement is: command (1), channel (1), two sequence numbers (4), the send time (2).
	enetAckCommand = 1
	enetAckLen     = 8
)

// enetVerifyConnect starts the command that accepts a connection: command (1), channel (1), sequence (2).
var enetVerifyConnect = []byte{0x83, 0xff, 0, 1}

func enetWith(variant string, checksumLen int) reader {
	return reader{
		format:       "enet",
		variant:      variant,
		sent:         enetSent,
		acknowledged: enetAcknowledged(checksumLen),
		command:      enetCommand(checksumLen),
		opens:        enetOpens(checksumLen),
		selector:     Selector{Mask: enetHasSendTime, Value: enetHasSendTime},
		rise:         balancer.Rise{AfterSpike: true},
	}
}

func enetOpens(checksumLen int) func([]byte) bool {
	return func(payload []byte) bool {
		isCommand := bytes.HasPrefix(skip(payload, 4+checksumLen), enetVerifyConnect)
		return isCommand && payload[0]&(enetHasSendTime|enetCompressed) == enetHasSendTime
	}
}

// enetCommand names a reliable command by its channel and sequence number. One that is sent again comes first.
func enetCommand(checksumLen int) func([]byte) (id, bool) {
	const reliable = 0x80
	return func(payload []byte) (id, bool) {
		commands := skip(payload, 4+checksumLen)
		for len(commands) > 0 && commands[0] == enetAckCommand {
			commands = skip(commands, enetAckLen)
		}
		if len(commands) < 4 || payload[0]&(enetHasSendTime|enetCompressed) != enetHasSendTime {
			return 0, false
		}
		return id(binary.BigEndian.Uint32(commands) & 0xffffff), commands[0]&reliable != 0
	}
}

// enetSent goes by the send time, which differs when a command is sent again.
func enetSent(payload []byte) []id {
	if len(payload) < 4 || payload[0]&enetHasSendTime == 0 {
		return nil
	}
	return []id{id(binary.BigEndian.Uint16(payload[2:]))}
}

func enetAcknowledged(checksumLen int) func([]byte) []id {
	return func(payload []byte) (ids []id) {
		if len(payload) == 0 || payload[0]&enetCompressed != 0 {
			return nil
		}
		commands := skip(payload, 2+checksumLen)
		if payload[0]&enetHasSendTime != 0 {
			commands = skip(commands, 2)
		}
		for len(commands) >= enetAckLen && commands[0] == enetAckCommand {
			ids = append(ids, id(binary.BigEndian.Uint16(commands[6:])))
			commands = commands[enetAckLen:]
		}
		return ids
	}
}
