package main

import (
	"bytes"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

const roundTrip = 60 * time.Millisecond

// far is a feed's REST API behind TLS, a round trip away.
type far struct {
	front    *httptest.Server
	listener net.Listener
	api      string   // the REST base
	settings []string // make a worker use and trust it
}

func newFar(f *feed, dir string) (*far, error) {
	near, err := url.Parse(f.URL)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	d := &far{
		front:    httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: near.Scheme, Host: near.Host})),
		listener: listener,
		api:      "https://" + listener.Addr().String() + near.Path,
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go d.relay(conn)
		}
	}()
	roots := filepath.Join(dir, "roots.pem")
	d.settings = []string{"DISCORD_API_URL=" + d.api, "SSL_CERT_FILE=" + roots}
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: d.front.Certificate().Raw}), 0o600); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *far) close() {
	_ = d.listener.Close()
	d.front.Close()
}

func (d *far) relay(client net.Conn) {
	defer client.Close()
	time.Sleep(roundTrip) // TCP's handshake, which loopback has already made
	server, err := net.Dial("tcp", d.front.Listener.Addr().String())
	if err != nil {
		return
	}
	go delay(client, server)
	delay(server, client)
}

// delay passes bytes on half a round trip after they came, however many are under way, and then closes to.
func delay(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 1024)
	go func() {
		defer close(underWay)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			underWay <- packet{bytes.Clone(buffer[:n]), time.Now().Add(roundTrip / 2)}
		}
	}()
	for p := range underWay {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction notices a closed connection
	}
	_ = to.Close()
}
