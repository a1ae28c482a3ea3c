//go:build unix

package up

import (
	"cmp"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRunnerReachesTheServerOnLoopbackOnly(t *testing.T) {
	pretend := func(host string, number uint16) (*os.File, net.TCPAddr, error) {
		file, err := os.Open(os.DevNull)
		return file, net.TCPAddr{IP: net.ParseIP(host), Port: cmp.Or(int(number), 49152)}, err
	}
	for host, want := range map[string]struct {
		shown, local string
		sockets      int
	}{
		"127.0.0.2":   {"http://127.0.0.2:3000/mcp", "http://127.0.0.2:3000/mcp", 1},
		"::1":         {"http://[::1]:3000/mcp", "http://[::1]:3000/mcp", 1},
		"::":          {"other addresses", "http://127.0.0.1:3000/mcp", 1},
		"192.0.2.7":   {"http://192.0.2.7:3000/mcp", "http://127.0.0.1:49152/mcp", 2},
		"2001:db8::7": {"http://[2001:db8::7]:3000/mcp", "http://127.0.0.1:49152/mcp", 2},
	} {
		p, err := openPort(pretend, host, 3000)
		require.NoError(t, err)
		assert.Contains(t, p.url, want.shown)
		assert.Equal(t, want.local, p.localURL)
		assert.Len(t, p.files, want.sockets, host)
		p.close()
	}
}
