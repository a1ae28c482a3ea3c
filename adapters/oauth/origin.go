package oauth

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Origin is where clients reach the server, in the one spelling that the metadata uses.
type Origin struct{ scheme, host string }

var (
	hostForm     = regexp.MustCompile(`^([a-z0-9_.-]+|\[[0-9a-f:.]+\])$`)
	defaultPorts = map[string]uint64{"https": 443, "http": 80}
)

// ParseOrigin takes the URL of the server or of its /mcp, in any letter case, with or without a
// default port and a trailing slash. An error is a predicate, such as "must be …", and quotes nothing.
func ParseOrigin(text string) (Origin, error) {
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == 0 {
		return Origin{}, errors.New("must be a URL such as https://mcp.example.com")
	}
	host, path := strings.TrimSuffix(u.Host, ":"+u.Port()), strings.TrimRight(u.Path, "/")
	switch {
	case u.User != nil || strings.ContainsAny(text, "?#") || path != "" && path != pathResource:
		return Origin{}, errors.New("must have no credentials, query or fragment, and no path other than /mcp")
	case !hostForm.MatchString(host):
		return Origin{}, errors.New("must have a host name in ASCII; write an international one in its xn-- form")
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return Origin{}, errors.New("must start with https://, unless its host is a loopback address")
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return Origin{}, errors.New("must have a port from 1 to 65535, or none")
		}
		if port != defaultPorts[u.Scheme] {
			host += ":" + strconv.FormatUint(port, 10)
		}
	}
	return Origin{u.Scheme, host}, nil
}

// String returns the origin as a browser writes it. The zero Origin is empty.
func (o Origin) String() string { return o.at("") }

func (o Origin) at(path string) string {
	return (&url.URL{Scheme: o.scheme, Host: o.host, Path: path}).String()
}

// checkResource admits each spelling of our own URL, since a client sends what its user typed.
func (o Origin) checkResource(resource string) error {
	if named, _ := ParseOrigin(resource); resource != "" && named != o {
		return invalidTarget.Errorf("resource must be %s", o.at(pathResource))
	}
	return nil
}

func isLoopback(hostname string) bool {
	return hostname == "localhost" || net.ParseIP(hostname).IsLoopback()
}
