package config

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"evenping/loader"
)

// A parser turns a TOML value, or a flag's text, into a setting.
type parser[T any] func(value any) (T, error)

func text(value any) (string, error) {
	s, ok := value.(string)
	s = strings.TrimSpace(s)
	switch {
	case !ok:
		return "", errors.New("must be text in quotes")
	case s == "":
		return "", errors.New("is empty")
	case strings.ContainsFunc(s, unicode.IsControl):
		return "", errors.New("has a control character")
	}
	return s, nil
}

func fromText[T any](parse func(string) (T, error)) parser[T] {
	return func(value any) (result T, err error) {
		s, err := text(value)
		if err != nil {
			return result, err
		}
		return parse(s)
	}
}

// pathFrom starts a relative path at dir.
func pathFrom(dir string) parser[string] {
	return fromText(func(path string) (string, error) {
		if filepath.IsAbs(path) {
			return path, nil
		}
		return filepath.Join(dir, path), nil
	})
}

// listOf takes a single value for a list of one.
func listOf[T any](parse parser[T]) parser[[]T] {
	return func(value any) (list []T, err error) {
		items, ok := value.([]any)
		if !ok {
			items = []any{value}
		}
		for _, item := range items {
			parsed, err := parse(item)
			if err != nil {
				return nil, err
			}
			list = append(list, parsed)
		}
		return list, nil
	}
}

func oneOf[T ~string](words ...T) func(string) (T, error) {
	return func(s string) (T, error) {
		quoted := make([]string, len(words))
		for i, word := range words {
			if strings.EqualFold(s, string(word)) {
				return word, nil
			}
			quoted[i] = strconv.Quote(string(word))
		}
		return "", fmt.Errorf("must be %s, not %q", strings.Join(quoted, " or "), s)
	}
}

func port(value any) (uint16, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(fmt.Sprint(value)), 10, 16)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", fmt.Sprint(value))
	}
	return uint16(n), nil
}

// ParseDelay reads "150ms", "150 ms", "0.15s" or a bare number of milliseconds, up to the kernel's cap.
func ParseDelay(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if ms, bareErr := strconv.ParseFloat(strings.TrimSpace(s), 64); bareErr == nil && math.Abs(ms) < 1e9 {
		d = time.Duration(ms * float64(time.Millisecond))
		err = nil
	}
	if err != nil {
		return 0, fmt.Errorf(`%q is not a delay such as "150ms"`, s)
	}
	if d < 0 || d > loader.MaxDelay {
		return 0, fmt.Errorf("%s is not between 0 and %s", d, loader.MaxDelay)
	}
	return d, nil
}

func delay(value any) (time.Duration, error) {
	d, err := ParseDelay(fmt.Sprint(value))
	if err == nil && d < time.Millisecond {
		return 0, fmt.Errorf("%s is less than 1ms", d)
	}
	return d, err
}

// rate is a change of delay per second.
func rate(value any) (time.Duration, error) {
	return delay(strings.TrimSuffix(fmt.Sprint(value), "/s"))
}

// share reads a fraction of 1, or a percentage.
func share(value any) (float64, error) {
	number, percent := strings.CutSuffix(strings.TrimSpace(fmt.Sprint(value)), "%")
	f, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		f /= 100
	}
	if err == nil && f > 0 && f <= 1 {
		return f, nil
	}
	return 0, fmt.Errorf(`%q is not a share such as 0.8 or "80%%"`, fmt.Sprint(value))
}

func boolean(value any) (bool, error) {
	b, err := strconv.ParseBool(fmt.Sprint(value))
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return b, nil
}

// interval needs a unit: a bare 2 could be seconds, and a bare 2000 milliseconds.
func interval(value any) (time.Duration, error) {
	d, err := parseDuration(fmt.Sprint(value))
	if err != nil {
		return 0, fmt.Errorf(`%q is not a time with a unit, such as "2s"`, fmt.Sprint(value))
	}
	if d <= 0 || d > maxInterval {
		return 0, fmt.Errorf("%s is not between 0 and %s", d, maxInterval)
	}
	return d, nil
}

func joinGrace(value any) (time.Duration, error) {
	d, err := parseDuration(fmt.Sprint(value))
	if err != nil {
		return 0, fmt.Errorf(`%q is not a time with a unit, such as "30s"`, fmt.Sprint(value))
	}
	if d < 0 || d > maxJoinGrace {
		return 0, fmt.Errorf("%s is not between 0 and %s", d, maxJoinGrace)
	}
	return d, nil
}

// parseDuration is time.ParseDuration in any case, and with a space before the unit.
func parseDuration(s string) (time.Duration, error) {
	s = strings.ToLower(strings.TrimSpace(s))
	number := strings.TrimRightFunc(s, unicode.IsLetter)
	return time.ParseDuration(strings.TrimSpace(number) + s[len(number):])
}

// parseAddr reads 0.0.0.0 and :: as servers mean them: any address.
func parseAddr(s string) (netip.Addr, error) {
	addr, err := netip.ParseAddr(s)
	if err != nil {
		return addr, fmt.Errorf("%q is not an IP address", s)
	}
	addr = addr.Unmap().WithZone("")
	if addr.IsUnspecified() {
		return netip.Addr{}, nil
	}
	return addr, nil
}

// parsePrefix takes a single address too.
func parsePrefix(s string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(s); err == nil {
		return addr.Unmap().Prefix(addr.Unmap().BitLen())
	}
	prefix, err := netip.ParsePrefix(s)
	if err != nil {
		return prefix, fmt.Errorf(`%q is not an address or a network such as "203.0.113.0/24"`, s)
	}
	return prefix.Masked(), nil
}
