package webhook

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheGuardAdmitsOnlyPublicAddresses(t *testing.T) {
	g := newGuard(SenderOptions{})
	for _, address := range []string{
		"127.0.0.1", "127.8.8.8", "::1", "0.0.0.0", "::", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1",
		"169.254.169.254", "fd00:ec2::254", "fe80::1%eth0", "224.0.0.1", "255.255.255.255",
		"::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::",
	} {
		assert.Error(t, g.check("agent.example", netip.MustParseAddr(address)), address)
	}
	for _, address := range []string{"8.8.8.8", "::ffff:8.8.8.8", "2606:4700::1111"} {
		assert.NoError(t, g.check("agent.example", netip.MustParseAddr(address)), address)
	}
}

func TestTheLoopbackOptionAdmitsLiteralsAndNoName(t *testing.T) {
	g := newGuard(SenderOptions{AllowLoopback: true})
	assert.NoError(t, g.check("127.0.0.1", netip.MustParseAddr("127.0.0.1")))
	assert.NoError(t, g.check("::1", netip.IPv6Loopback()))
	assert.Error(t, g.check("localhost", netip.MustParseAddr("127.0.0.1")))
	assert.Error(t, g.check("127.0.0.2", netip.MustParseAddr("127.0.0.2")))
}

func TestAllowedRangesAdmitThemselvesAlone(t *testing.T) {
	g := newGuard(SenderOptions{AllowCIDRs: []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10")}})
	assert.NoError(t, g.check("agent.example", netip.MustParseAddr("100.100.1.1")))
	assert.Error(t, g.check("agent.example", netip.MustParseAddr("10.0.0.1")))
}
