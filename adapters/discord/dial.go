package discord

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

// ProbeGateway connects to the gateway at an address as Listen would, waits for its greeting, and leaves.
// It sends no token and spends no session start.
func (c *Client) ProbeGateway(ctx context.Context, address string) error {
	link, err := c.dial(ctx, address)
	if err != nil {
		return err
	}
	defer link.close(true)
	defer context.AfterFunc(ctx, func() { link.close(false) })()
	link.expect(true)
	f, err := link.read()
	if err == nil && f.Op != opHello {
		return errUnreadableFrame
	}
	return err
}

// dial opens a link through the proxy that a REST call to the same host would take.
func (c *Client) dial(ctx context.Context, address string) (*link, error) {
	target, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the gateway's address is not a URL")
	}
	target.RawQuery = "v=" + apiVersion + "&encoding=json"
	asHTTP := &url.URL{Scheme: strings.Replace(target.Scheme, "ws", "http", 1), Host: target.Host}
	proxy, err := c.pooled.Proxy(&http.Request{URL: asHTTP})
	if err != nil {
		return nil, errors.New("the proxy setting cannot be used") // err can quote its password
	}

	// The handshakes do not watch their context, so the end of ctx closes the socket under them.
	disarm := func() bool { return false }
	connect := func(dialing context.Context, network, host string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialing, network, host)
		if err == nil {
			disarm = context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
	dialer := websocket.Dialer{HandshakeTimeout: c.timing.handshake, ReadBufferSize: 64 << 10, NetDialContext: connect}
	switch {
	case proxy == nil:
	case proxy.Scheme == "socks5" || proxy.Scheme == "socks5h":
		// Like net/http under either name, gorilla's "socks5" leaves the look-up of the host to the proxy.
		dialer.Proxy = http.ProxyURL(&url.URL{Scheme: "socks5", User: proxy.User, Host: hostAndPort(proxy)})
	default:
		dialer.NetDialContext = func(dialing context.Context, network, host string) (net.Conn, error) {
			conn, err := connect(dialing, network, hostAndPort(proxy))
			if err != nil {
				return nil, err
			}
			tunnelled, err := tunnel(dialing, conn, proxy, host)
			if err != nil {
				_ = conn.Close()
				return nil, fmt.Errorf("proxy: %w", err)
			}
			return tunnelled, nil
		}
	}
	header := http.Header{"User-Agent": {c.api.UserAgent}}
	ws, answer, err := dialer.DialContext(ctx, target.String(), header) //nolint:bodyclose // the dialer owns it
	disarm()
	switch {
	case err != nil && answer != nil:
		return nil, fmt.Errorf("connect: %w (HTTP %d)", err, answer.StatusCode)
	case err != nil:
		return nil, fmt.Errorf("connect: %w", err)
	}
	ws.SetReadLimit(maxPayload)
	// Gorilla would answer a close with the same code, and 1001 from a client ends its session.
	ws.SetCloseHandler(func(int, string) error {
		goodbye := websocket.FormatCloseMessage(closeResumable, "")
		_ = ws.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(closeTimeout))
		return nil
	})
	return &link{ws: ws, timeout: c.timing.handshake}, nil
}

func hostAndPort(proxy *url.URL) string {
	usual := map[string]string{"https": "443", "socks5": "1080", "socks5h": "1080"}
	return net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), usual[proxy.Scheme], "80"))
}

// tunnel asks an HTTP or HTTPS proxy for a way to host. Gorilla's own code for this speaks no TLS to the
// proxy, and panics at a refusal that has no reason phrase.
func tunnel(ctx context.Context, conn net.Conn, proxy *url.URL, host string) (net.Conn, error) {
	deadline, _ := ctx.Deadline()
	if err := conn.SetDeadline(deadline); err != nil {
		return nil, err
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
	}
	ask := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: host}, Host: host, Header: http.Header{}}
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		login := base64.StdEncoding.EncodeToString([]byte(proxy.User.Username() + ":" + password))
		ask.Header.Set("Proxy-Authorization", "Basic "+login)
	}
	if err := ask.Write(conn); err != nil {
		return nil, err
	}
	// The buffer can be dropped, because the host says nothing until it is asked.
	head := bufio.NewReader(io.LimitReader(conn, maxHeaderBytes))
	answer, err := http.ReadResponse(head, ask) //nolint:bodyclose // what follows is the tunnel
	if err != nil {
		return nil, err
	}
	if answer.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it refused the connection with HTTP %d", answer.StatusCode)
	}
	return conn, nil
}
