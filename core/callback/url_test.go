package callback

import (
	"strings"
	"testing"
)

func TestWhichURLsMayBeCallbacks(t *testing.T) {
	const base = "https://agent.example/"
	for _, c := range []struct {
		url                 string
		plain, withLoopback bool
	}{
		{"https://agent.example:8443/private?key=private", true, true},
		{"HTTPS://agent.example", true, true},
		{base + strings.Repeat("a", 2048-len(base)), true, true},
		{"http://127.0.0.1:8080/private", false, true},
		{"http://[::1]:8080/private", false, true},
		{base + strings.Repeat("a", 2049-len(base)), false, false},
		{"http://localhost/private", false, false},
		{"http://127.0.0.2/private", false, false},
		{"http://agent.example/private", false, false},
		{"https://user:private@agent.example/", false, false},
		{"https://agent.example/private#", false, false},
		{"https://agent.example:65536/private", false, false},
		{"https://agent.example/private\r\nX: y", false, false},
		{"https:///private", false, false},
		{"/private", false, false},
		{"", false, false},
	} {
		for allow, want := range map[bool]bool{false: c.plain, true: c.withLoopback} {
			_, err := ParseURL(c.url, allow)
			if (err == nil) != want || err != nil && strings.Contains(err.Error(), "private") {
				t.Errorf("%.60q with loopback %v: %v", c.url, allow, err)
			}
		}
	}
}
