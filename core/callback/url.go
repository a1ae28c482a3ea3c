package callback

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxURLLength = 2048

// ParseURL checks a callback URL: HTTPS, with a host, and no credentials or fragment. With
// allowLoopback it also takes HTTP to a host for which [IsLoopback] holds. The error never quotes
// the URL, whose path and query may be secret.
func ParseURL(text string, allowLoopback bool) (*url.URL, error) {
	if utf8.RuneCountInString(text) > maxURLLength {
		return nil, errors.New("the callback URL is longer than 2,048 characters")
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || !validPort(u.Port()):
		return nil, errors.New("the callback URL is not a valid absolute URL")
	case u.User != nil:
		return nil, errors.New("the callback URL must not hold credentials")
	case strings.Contains(text, "#"):
		return nil, errors.New("the callback URL must not have a fragment")
	case u.Scheme == "https", u.Scheme == "http" && allowLoopback && IsLoopback(u.Hostname()):
		return u, nil
	case allowLoopback:
		return nil, errors.New("the callback URL must use HTTPS, or HTTP with the host 127.0.0.1 or [::1]")
	default:
		return nil, errors.New("the callback URL must use HTTPS")
	}
}

// IsLoopback reports whether host is written as 127.0.0.1 or ::1. A name such as localhost does not
// count, because a resolver decides where it leads.
func IsLoopback(host string) bool { return host == "127.0.0.1" || host == "::1" }

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return port == "" || err == nil && n > 0
}
