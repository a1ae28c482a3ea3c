package oauth_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/oauth"
)

func TestAnOriginIsTakenAsPeopleTypeIt(t *testing.T) {
	for want, spellings := range map[string][]string{
		"https://a.example":      {"https://a.example", "https://a.example/", "https://a.example/mcp", "HTTPS://A.Example:443/MCP/", "https://a.example:"},
		"https://a.example:8443": {"https://a.example:8443/mcp", "https://a.example:08443"},
		"https://[2001:db8::1]":  {"https://[2001:DB8::1]:443"},
		"http://localhost":       {"http://LocalHost:80/"},
		"http://127.0.0.2:443":   {"http://127.0.0.2:443"},
		"http://[::1]:3000":      {"http://[::1]:3000/mcp"},
	} {
		for _, text := range spellings {
			got, err := oauth.ParseOrigin(text)
			assert.NoError(t, err, text)
			assert.Equal(t, want, got.String(), text)
		}
	}
}

func TestABadOriginIsRefusedWithItsCauseAndNotQuoted(t *testing.T) {
	for cause, texts := range map[string][]string{
		"such as https://": {"", "a.example", "a.example:443", "ftp://a.example", "https://", "https://:443", "https://a.example:x", "https://a.example b"},
		"no path other":    {"https://a.example/earshot", "https://u:p@a.example", "https://a.example?", "https://a.example/#x"},
		"xn--":             {"https://ä.example", `https://a.example"`},
		"loopback":         {"http://a.example", "http://10.0.0.1", "http://localhost.a.example"},
		"65535":            {"https://a.example:0", "https://a.example:65536"},
	} {
		for _, text := range texts {
			if _, err := oauth.ParseOrigin(text); assert.ErrorContains(t, err, cause, text) {
				assert.NotContains(t, err.Error(), "a.example")
			}
		}
	}
}
