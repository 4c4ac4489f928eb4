package standin

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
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
		request, ok := strings.CutPrefix(string(buffer[:n]), connectionless)
		if !ok {
			continue
		}
		s.mu.Lock()
		datagrams := s.engine.protocol(s, request, from.String())
		if s.record.Hung {
			datagrams = nil
		}
		s.mu.Unlock()
		for _, datagram := range datagrams {
			_, _ = conn.WriteTo([]byte(connectionless+datagram), from) // a server lives with loss
		}
	}
}

// split always makes at least one packet.
func (s *Server) split(prefix, text, suffix string) (packets []string) {
	for {
		n := min(len(text), s.engine.size)
		if line := strings.LastIndexByte(text[:n], '\n'); s.engine.wholeLines && line >= 0 && n < len(text) {
			n = line + 1
		}
		if packets, text = append(packets, prefix+text[:n]+suffix), text[n:]; text == "" {
			return packets
		}
	}
}

// answer runs a command if the login is right.
func (s *Server) answer(right bool, command string) string {
	switch {
	case s.logIn(right):
		return s.run(command)
	case s.password == "":
		return s.engine.unset
	}
	return s.engine.wrong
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

func plain(s *Server, request, _ string) []string {
	request, ok := strings.CutPrefix(request, "rcon ")
	if !ok || s.overLimit() {
		return nil
	}
	password, command := token(request)
	return s.split("print\n", s.answer(password == s.password, command), "")
}

func blackOps(s *Server, request, _ string) []string {
	parts := strings.Split(request, "\x00")
	if len(parts) != 3 || parts[0] != "" || s.overLimit() {
		return nil
	}
	password, command := token(parts[1])
	return s.split("\x01print\n", s.answer(password == s.password, command), "")
}

func goldSrc(s *Server, request, _ string) []string {
	verb, request := token(strings.TrimSuffix(request, "\n"))
	switch {
	case s.record.Banned:
		return []string{"lYou have been banned from this server.\n\x00"}
	case s.overLimit():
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
		return s.split("l", s.answer(password == s.password, command), "\x00\x00")
	}
	return nil
}

func xash(s *Server, request, _ string) []string {
	verb, request := token(request)
	if verb == "ping" {
		return []string{"ack"}
	}
	if password, command := token(request); verb == "rcon" && s.logIn(password == s.password) {
		return s.split("print\n", s.run(command), "")
	}
	return nil
}

// challengedHMAC is DarkPlaces at rcon_secure 2. A challenge serves once, and
// a client that has not used its challenge gets no other for half a second.
func challengedHMAC(s *Server, request, client string) []string {
	if request == "getchallenge" {
		if s.challenges[client] != "" && time.Since(s.spentAt) < 500*time.Millisecond {
			s.record.Limited++
			return nil
		}
		s.challenges[client], s.spentAt = rand.Text()[:11], time.Now()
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
	} else if s.engine.wrong == "" { // an older version
		s.logIn(false)
		return nil
	}
	return s.split("n", s.answer(right, command), "")
}

// timedSHA1 is mvdsv, which checks a request against two passwords, and counts each check against its limit.
func timedSHA1(s *Server, request, _ string) []string {
	const digits = 2 * sha1.Size
	request, ok := strings.CutPrefix(request, "rcon ")
	if !ok {
		return nil
	}
	proof, command := token(request)
	stamp, err := hex.DecodeString(proof[min(digits, len(proof)):])
	signed := err == nil && len(stamp) == 8
	if !signed {
		s.record.PlainLogins++
	}
	if s.overLimit(); s.overLimit() {
		return s.split("n", s.engine.wrong, "\x00")
	}
	right := proof == s.password
	if s.variables["sv_crypt_rcon"] != "0" {
		right = signed && time.Since(time.Unix(int64(binary.LittleEndian.Uint64(stamp)), 0)).Abs() <= time.Minute &&
			proof[:digits] == fmt.Sprintf("%X", sha1.Sum([]byte("rcon "+s.password+proof[digits:]+" "+command+" ")))
	}
	return s.split("n", s.answer(right, command), "\x00")
}
