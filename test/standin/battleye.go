package standin

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

func battlEyePlayers(players []Player) string {
	header := "Players on server:\n[#] [IP Address]:[Port] [Ping] [GUID] [Name]\n" + strings.Repeat("-", 50) + "\n"
	row := func(p Player) string {
		// The game lists no bots. The nearest thing is a player who is still joining.
		guid := p.ifHuman(fmt.Sprintf("%032x(OK)", p.Slot+1), "- ")
		return fmt.Sprintf("%-3d %-21s %-4s %s %s", p.Slot, p.Addr, p.ifHuman(p.ms(), "-1"), guid, p.Name)
	}
	return table(header, players, row, fmt.Sprintf("(%d players in total)", len(players)))
}

// battlEye sends a line of its log before each output, and a long output's parts in reverse.
// It forgets a client that has not answered the line before.
func battlEye(s *Server, request, client string) []string {
	if len(request) < 8 || request != battlEyePacket(request[7:]) {
		return nil
	}
	const owesAnswer, upToDate = "owes an answer", "is up to date"
	kind := request[7]
	body := request[8:]
	switch {
	case kind == 0 && s.logIn(body == s.password):
		s.challenges[client] = upToDate
		return []string{battlEyePacket("\x00\x01")}
	case kind == 0:
		return []string{battlEyePacket("\x00\x00")}
	case kind == 2 && s.challenges[client] == owesAnswer && body == "\x07":
		s.challenges[client] = upToDate
		return nil
	case kind != 1 || body == "" || s.challenges[client] != upToDate:
		return nil
	}

	s.challenges[client] = owesAnswer
	parts := s.split("", s.run(body[1:]), "")
	var packets []string
	for i, part := range slices.Backward(parts) {
		if len(parts) > 1 {
			part = string([]byte{0, byte(len(parts)), byte(i)}) + part
		}
		packets = append(packets, battlEyePacket("\x01"+body[:1]+part))
	}
	return slices.Insert(packets, 0, battlEyePacket("\x02\x07RCon admin #0 logged in"))
}

func battlEyePacket(content string) string {
	checksum := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte("\xff"+content)))
	return "BE" + string(checksum) + "\xff" + content
}
