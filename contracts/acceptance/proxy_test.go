package acceptance

import (
	"encoding/base64"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// proxiedHost is a name that only the test's proxies know. A loopback address would bypass them.
const proxiedHost = "gateway.invalid"

// behindProxy has Discord name a gateway that only a proxy can reach.
func (w *world) behindProxy() {
	body := `{"url":"ws://` + proxiedHost + `/gateway","session_start_limit":{"total":1000,"remaining":1000}}`
	w.discord.Fail(discordtest.GetGatewayBot, discordtest.Always, discordtest.Fault{Status: http.StatusOK, Body: body})
}

// relay joins a proxy's client to the simulator, until either leaves.
func (w *world) relay(client net.Conn) {
	defer client.Close()
	address, _ := url.Parse(w.discord.URL)
	discord, err := net.Dial("tcp", address.Host)
	if err != nil {
		return
	}
	go func() {
		defer discord.Close()
		_, _ = io.Copy(discord, client)
	}()
	_, _ = io.Copy(client, discord)
}

// connectProxy is an HTTP proxy for the user "me".
func (w *world) connectProxy(rw http.ResponseWriter, r *http.Request) {
	client, _, err := http.NewResponseController(rw).Hijack()
	if !assert.NoError(w, err) {
		return
	}
	assert.Equal(w, "CONNECT "+proxiedHost+":80", r.Method+" "+r.Host)
	if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:PRIVATE")) {
		_, _ = io.WriteString(client, "HTTP/1.1 407\r\n\r\n")
		_ = client.Close()
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	w.relay(client)
}

// socksProxy starts a SOCKS5 proxy that expects the host by name, and returns its address.
func (w *world) socksProxy() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(w)
	w.Cleanup(func() { _ = listener.Close() })
	serve := func(client net.Conn) {
		for _, step := range []struct{ hear, say string }{
			{"\x05\x01\x00", "\x05\x00"},
			{"\x05\x01\x00\x03\x0f" + proxiedHost + "\x00\x50", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
		} {
			heard := make([]byte, len(step.hear))
			if _, err := io.ReadFull(client, heard); err != nil || string(heard) != step.hear {
				_ = client.Close()
				return
			}
			_, _ = io.WriteString(client, step.say)
		}
		w.relay(client)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().String()
}

func TestTheGatewayTakesEveryProxyThatRESTTakes(t *testing.T) {
	for _, scheme := range []string{"http", "https", "socks5", "socks5h"} {
		t.Run(scheme, func(t *testing.T) {
			if scheme == "https" && runtime.GOOS == "darwin" {
				t.Skip("macOS takes no certificate from SSL_CERT_FILE")
			}
			w := newWorld(t)
			w.behindProxy()
			proxy := httptest.NewUnstartedServer(http.HandlerFunc(w.connectProxy))
			t.Cleanup(proxy.Close)
			address := "me:PRIVATE@" + proxy.Listener.Addr().String()
			switch scheme {
			case "http":
				proxy.Start()
			case "https":
				proxy.StartTLS()
				certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
				w.settings = append(w.settings, "SSL_CERT_FILE="+w.fileWithMode("proxy.pem", string(certificate), 0o600))
			default:
				address = w.socksProxy()
			}
			w.settings = append(w.settings, "HTTP_PROXY="+scheme+"://"+address)

			w.worker = w.spawn(w.command("worker", nil))
			require.Contains(t, w.await(`msg="gateway `), "gateway up")
			w.dm("through the proxy")
			assert.Contains(t, w.diagnose().text("ok"), "gateway: it answers")
			assert.Equal(t, 1, w.discord.Stats().Identifies)
		})
	}
}

func TestDoctorFindsAProxyThatStopsOnlyTheGateway(t *testing.T) {
	w := newWorld(t)
	w.behindProxy()
	proxy := httptest.NewServer(http.HandlerFunc(w.connectProxy))
	t.Cleanup(proxy.Close)
	w.failsWith("^gateway: .*proxy.*407 => .*WebSockets", "HTTP_PROXY="+proxy.URL)
}
