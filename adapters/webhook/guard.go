package webhook

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"code.dny.dev/ssrf"

	"github.com/earshot-mcp/earshot/core/callback"
)

// guard keeps a subscriber from aiming the worker at the network behind it.
type guard struct {
	options SenderOptions
	public  *ssrf.Guardian
}

func newGuard(options SenderOptions) guard { return guard{options, ssrf.New()} }

// dial checks each address after the name is resolved, so a name cannot change its mind in between.
func (g guard) dial(ctx context.Context, network, target string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: attemptTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return g.check(host, address.Addr())
	}}
	return dialer.DialContext(ctx, network, target)
}

// check decides whether the host, as the URL writes it, may be reached at an address.
func (g guard) check(host string, address netip.Addr) error {
	address = address.Unmap()
	allowed := slices.ContainsFunc(g.options.AllowCIDRs, func(p netip.Prefix) bool { return p.Contains(address) })
	if allowed || g.options.AllowLoopback && callback.IsLoopback(host) {
		return nil
	}
	return g.public.SafeAddr(address)
}
