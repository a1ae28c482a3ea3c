//go:build unix

package up

import (
	"net"
	"os"

	"github.com/earshot-mcp/earshot/apps/internal/program"
)

// port is where the server listens. We hold it and lend it to each server in turn. So it stays the same across
// restarts, callers wait for the next server, and no other program can take it and be sent the bearer secret.
type port struct {
	files         []*os.File
	url, localURL string // as asked for, and on loopback
}

func openPort(host string, number uint16) (*port, error) {
	p := new(port)
	address, err := p.add(host, number)
	if err != nil {
		return nil, err
	}
	p.url = endpoint(address)
	switch {
	case address.IP.IsUnspecified():
		address.IP = net.IPv4(127, 0, 0, 1)
		p.url = endpoint(address) + ", and on this machine's other addresses"
	case !address.IP.IsLoopback(): // the runner would send its secret to that address by way of any HTTP_PROXY
		if address, err = p.add("127.0.0.1", 0); err != nil {
			p.close()
			return nil, err
		}
	}
	p.localURL = endpoint(address)
	return p, nil
}

func (p *port) add(host string, number uint16) (net.TCPAddr, error) {
	listener, err := program.Listen(host, number)
	if err != nil {
		return net.TCPAddr{}, err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	if err != nil {
		return net.TCPAddr{}, err
	}
	p.files = append(p.files, file)
	return *listener.Addr().(*net.TCPAddr), nil
}

func (p *port) close() {
	for _, file := range p.files {
		_ = file.Close()
	}
}

func endpoint(address net.TCPAddr) string { return "http://" + address.String() + "/mcp" }
