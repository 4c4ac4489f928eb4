package matchlog

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// mask is the key that gives each address an alias. There are too few addresses for a plain hash
// to hide one. A nil mask leaves them as they are.
type mask []byte

func (m mask) addr(addr netip.Addr) string {
	addr = addr.Unmap().WithZone("")
	if m == nil {
		return addr.String()
	}
	mac := hmac.New(sha256.New, m)
	mac.Write(addr.AsSlice())
	return fmt.Sprintf("ip-%x", mac.Sum(nil)[:4])
}

func (m mask) client(client netip.AddrPort) Client {
	if !client.IsValid() {
		return Client{}
	}
	return Client{Addr: m.addr(client.Addr()), Port: client.Port()}
}

var (
	likeIPv6 = regexp.MustCompile(`[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:.]*`)
	likeIPv4 = regexp.MustCompile(`\d+(\.\d+){3}`)
)

// text masks the addresses in prose.
func (m mask) text(s string) string {
	if m == nil {
		return s
	}
	// IPv6 goes first, since such an address may end in an IPv4 one.
	s = likeIPv6.ReplaceAllStringFunc(s, m.within)
	return likeIPv4.ReplaceAllStringFunc(s, m.within)
}

// within masks the longest address in s, which may have a label before it, and a port or punctuation after.
func (m mask) within(s string) string {
	const longest = len("ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255")
	for start := 0; start < len(s); {
		for end := min(len(s), start+longest); end > start; end-- {
			if addr, err := netip.ParseAddr(s[start:end]); err == nil {
				return s[:start] + m.addr(addr) + m.within(s[end:])
			}
		}
		colon := strings.IndexByte(s[start:], ':')
		if colon < 0 {
			break
		}
		start += colon + 1
	}
	return s
}
