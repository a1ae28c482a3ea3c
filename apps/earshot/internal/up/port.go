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

// binder listens, and returns the socket with the address that it got.
type binder func(host string, number uint16) (*os.File, net.TCPAddr, error)

func openPort(bind binder, host string, number uint16) (*port, error) {
	file, address, err := bind(host, number)
	if err != nil {
		return nil, err
	}
	p := &port{files: []*os.File{file}, url: endpoint(address)}
	switch {
	case address.IP.IsUnspecified():
		address.IP = net.IPv4(127, 0, 0, 1)
		p.url = endpoint(address) + ", and on this machine's other addresses"
	case !address.IP.IsLoopback(): // the runner would send its secret to that address by way of any HTTP_PROXY
		if file, address, err = bind("127.0.0.1", 0); err != nil {
			p.close()
			return nil, err
		}
		p.files = append(p.files, file)
	}
	p.localURL = endpoint(address)
	return p, nil
}

func bindTCP(host string, number uint16) (*os.File, net.TCPAddr, error) {
	listener, err := program.Listen(host, number)
	if err != nil {
		return nil, net.TCPAddr{}, err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	return file, *listener.Addr().(*net.TCPAddr), err
}

func (p *port) close() {
	for _, file := range p.files {
		_ = file.Close()
	}
}

func endpoint(address net.TCPAddr) string { return "http://" + address.String() + "/mcp" }
