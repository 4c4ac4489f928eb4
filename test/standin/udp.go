package standin

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/md4" //nolint:staticcheck // the engine's choice
)

const connectionless = "\xff\xff\xff\xff"

// ServeUDP answers until conn is closed.
func (s *Server) ServeUDP(conn net.PacketConn) {
	buffer := make([]byte, 1500)
	for {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		s.Answer(conn, buffer[:n], from)
	}
}

// IsConnectionless reports whether a datagram is one for Answer, and not a packet of the game.
func IsConnectionless(datagram []byte) bool { return bytes.HasPrefix(datagram, []byte(connectionless)) }

// Answer replies to one datagram. It is for a caller that reads conn itself, since a game runs there too.
func (s *Server) Answer(conn net.PacketConn, datagram []byte, from net.Addr) {
	marker := connectionless
	if s.engine.noMarker {
		marker = ""
	}
	request, ok := strings.CutPrefix(string(datagram), marker)
	if !ok {
		return
	}
	s.mu.Lock()
	replies := s.engine.protocol(s, request, from.String())
	hung := s.record.Hung
	s.mu.Unlock()
	if hung {
		return
	}
	for _, reply := range replies {
		_, _ = conn.WriteTo([]byte(marker+reply), from) // a server lives with loss
	}
}

// split cuts text into packets as the engine does. It always makes at least one.
func (s *Server) split(prefix, text, suffix string) (packets []string) {
	for {
		n := min(len(text), s.engine.packetSize)
		lineEnd := strings.LastIndexByte(text[:n], '\n')
		if s.engine.wholeLines && lineEnd >= 0 && n < len(text) {
			n = lineEnd + 1
			isRow := text[n] == ' '
			if isRow && n+s.engine.rowHead <= s.engine.packetSize {
				n = min(n+s.engine.rowHead, len(text))
			}
		}
		packets = append(packets, prefix+text[:n]+suffix)
		text = text[n:]
		if text == "" {
			return packets
		}
	}
}

// runOrRefuse runs a command if the login is right.
func (s *Server) runOrRefuse(right bool, command string) string {
	accepted := s.logIn(right)
	switch {
	case accepted:
		return s.run(command)
	case s.password == "":
		return s.engine.refusals.unset
	}
	return s.engine.refusals.wrong
}

// token cuts off a word, which may be in quotes.
func token(text string) (word, rest string) {
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		word, rest, _ = strings.Cut(quoted, `"`)
		return word, strings.TrimPrefix(rest, " ")
	}
	word, rest, _ = strings.Cut(text, " ")
	return word, rest
}

// quake3Token is token for Quake 3's engines, where a comment can start in the middle of a word.
// The command is found by the spaces alone.
func quake3Token(text string) (word, rest string) {
	word, rest = token(text)
	if !strings.HasPrefix(text, `"`) {
		word, _, _ = strings.Cut(word, "//")
		word, _, _ = strings.Cut(word, "/*")
	}
	return word, rest
}

func plain(s *Server, request, _ string) []string {
	request, ok := strings.CutPrefix(request, "rcon ")
	if !ok {
		return nil
	}
	if admitted := s.admit(); !admitted {
		return nil
	}
	password, command := quake3Token(request)
	if s.engine.Dialect == "quake2" && !strings.HasPrefix(request, "//") { // there a comment starts only between words
		password, command = token(request)
	}
	header := "print\n"
	if password != s.password {
		header = cmp.Or(s.engine.refusalHeader, header)
	}
	return s.split(header, s.runOrRefuse(password == s.password, command), "")
}

// withDirection is Medal of Honor, where a byte before the text says which way a packet goes. The server skips it unread.
func withDirection(s *Server, request, client string) (replies []string) {
	for _, reply := range plain(s, request[min(1, len(request)):], client) {
		replies = append(replies, "\x01"+reply)
	}
	return replies
}

// daemon is Unvanquished's engine, which sends no empty reply.
func daemon(s *Server, request, client string) []string {
	return slices.DeleteFunc(plain(s, request, client), func(reply string) bool { return reply == "print\n" })
}

// boiii ends its header with a space, and does not answer a wrong password.
func boiii(s *Server, request, _ string) []string {
	request, ok := strings.CutPrefix(request, "rcon ")
	if !ok {
		return nil
	}
	if admitted := s.admit(); !admitted {
		return nil
	}
	password, command := quake3Token(request)
	if accepted := s.logIn(password == s.password); !accepted {
		return nil
	}
	return s.split("print ", s.run(command), "")
}

func blackOps(s *Server, request, _ string) []string {
	parts := strings.Split(request, "\x00")
	if len(parts) != 3 || parts[0] != "" {
		return nil
	}
	if admitted := s.admit(); !admitted {
		return nil
	}
	password, command := quake3Token(parts[1])
	return s.split("\x01print\n", s.runOrRefuse(password == s.password, command), "")
}

func goldSrc(s *Server, request, _ string) []string {
	if s.record.Banned {
		return []string{"lYou have been banned from this server.\n\x00"}
	}
	if admitted := s.admit(); !admitted {
		return nil
	}
	verb, request := token(strings.TrimSuffix(request, "\n"))
	switch {
	case verb == "ping":
		return []string{"j\x00"}
	case verb == "challenge" && request == "rcon":
		if s.challenges[""] == "" {
			s.challenges[""] = fmt.Sprint(uint32(time.Now().UnixNano()) | 1<<31)
		}
		return []string{"challenge rcon " + s.challenges[""] + "\n\x00"}
	case verb == "rcon":
		challenge, request := token(request)
		password, command := token(request)
		if challenge != s.challenges[""] {
			return []string{"9No challenge for your address.\n\x00", "lBad rcon_password.\nBad challenge.\n\x00\x00"}
		}
		return s.split("l", s.runOrRefuse(password == s.password, command), "\x00\x00")
	}
	return nil
}

func xash(s *Server, request, _ string) []string {
	verb, request := token(strings.ReplaceAll(request, "%", "."))
	if verb == "ping" {
		return []string{"ack"}
	}
	if verb != "rcon" {
		return nil
	}
	password, command := token(request)
	if accepted := s.logIn(password == s.password); !accepted {
		return nil
	}
	if !s.engine.packetPerLine {
		return s.split("print\n", s.run(command), "")
	}
	var packets []string
	for line := range strings.SplitAfterSeq(s.run(command), "\n") { // the last one is empty
		packets = append(packets, "print\n"+line)
	}
	return packets
}

// challengedHMAC is DarkPlaces at rcon_secure 2. A challenge serves once, and
// a client that has not used its challenge gets no other for half a second.
func challengedHMAC(s *Server, request, client string) []string {
	if request == "getchallenge" {
		if s.challenges[client] != "" && time.Since(s.spentAt) < 500*time.Millisecond {
			s.record.Limited++
			return nil
		}
		s.challenges[client] = rand.Text()[:11]
		s.spentAt = time.Now()
		return []string{"challenge " + s.challenges[client] + "\x00d0pk\x01\x02"}
	}
	request, ok := strings.CutPrefix(request, "srcon HMAC-MD4 CHALLENGE ")
	if !ok || len(request) <= md4.Size {
		return nil
	}
	signed := request[md4.Size+1:]
	mac := hmac.New(md4.New, []byte(s.password))
	mac.Write([]byte(signed))
	challenge, command, _ := strings.Cut(signed, " ")
	right := challenge == s.challenges[client] && string(mac.Sum(nil)) == request[:md4.Size]
	if right {
		delete(s.challenges, client)
	} else if s.engine.refusals.wrong == "" { // an older version
		s.logIn(false)
		return nil
	}
	return s.split("n", s.runOrRefuse(right, command), "")
}

// timedSHA1 is mvdsv, which checks a request against two passwords, and counts each check against its limit.
func timedSHA1(s *Server, request, _ string) []string {
	const digits = 2 * sha1.Size
	request, ok := strings.CutPrefix(request, "rcon ")
	if !ok {
		return nil
	}
	proof, command := token(request)
	stampText := proof[min(digits, len(proof)):]
	stamp, err := hex.DecodeString(stampText)
	signed := err == nil && len(stamp) == 8
	if !signed {
		s.record.PlainLogins++
	}
	s.admit() // for the master password
	if admitted := s.admit(); !admitted {
		return s.split("n", s.engine.refusals.wrong, "\x00")
	}
	right := proof == s.password
	if s.variables["sv_crypt_rcon"] != "0" {
		hash := sha1.Sum([]byte("rcon " + s.password + stampText + " " + command + " "))
		right = signed && isRecent(stamp) && proof == fmt.Sprintf("%X%s", hash, stampText)
	}
	return s.split("n", s.runOrRefuse(right, command), "\x00")
}

func isRecent(stamp []byte) bool {
	sent := time.Unix(int64(binary.LittleEndian.Uint64(stamp)), 0)
	return time.Since(sent).Abs() <= time.Minute
}
