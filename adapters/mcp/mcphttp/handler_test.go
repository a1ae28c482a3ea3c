package mcphttp_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	mib  = 1 << 20
)

func handler(config mcphttp.Config) http.Handler {
	return mcphttp.Handler(mcp.NewServer(wiretest.Implementation, nil), config)
}

func post(body string) *http.Request {
	request := httptest.NewRequest(http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	return request
}

func serve(config mcphttp.Config, request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler(config).ServeHTTP(response, request)
	return response
}

// exchange sends a POST from its Host line on, whether or not its body ends, and returns the status of the answer.
func exchange(t *testing.T, config mcphttp.Config, rest string) int {
	server := httptest.NewServer(handler(config))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(10*time.Second)))
	_, err = io.WriteString(conn, "POST /mcp HTTP/1.1\r\n"+rest)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	return response.StatusCode
}

func TestOnlyTheBearerTokenOpensTheEndpoint(t *testing.T) {
	const invalid = `Bearer error="invalid_token"`
	for header, challenge := range map[string]string{
		"Bearer s3cret": "", "bearer  s3cret": "",
		"": "Bearer", "s3cret": "Bearer", "Basic s3cret": "Bearer",
		"Bearer": invalid, "Bearer S3CRET": invalid, "Bearer s3cret2": invalid,
	} {
		request := post(ping)
		request.Header.Set("Authorization", header)
		response := serve(mcphttp.Config{Token: "s3cret"}, request)
		assert.Equal(t, challenge, response.Header().Get("WWW-Authenticate"), header)
		if challenge == "" {
			assert.JSONEq(t, `{"jsonrpc":"2.0","id":1,"result":{}}`, response.Body.String())
		} else {
			assert.Equal(t, http.StatusUnauthorized, response.Code, header)
			assert.Contains(t, response.Body.String(), "bearer token")
		}
	}
}

func TestRefusalsDoNotWaitForTheBody(t *testing.T) {
	assert.Equal(t, http.StatusUnauthorized, exchange(t, mcphttp.Config{Token: "s3cret"}, "Host: localhost\r\nContent-Length: 10\r\n\r\n"))
	assert.Equal(t, http.StatusRequestEntityTooLarge, exchange(t, mcphttp.Config{}, fmt.Sprintf("Host: localhost\r\nContent-Length: %d\r\n\r\n", mib+1)))
	chunked := fmt.Sprintf("Host: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", mib+1, strings.Repeat(" ", mib+1))
	assert.Equal(t, http.StatusRequestEntityTooLarge, exchange(t, mcphttp.Config{}, chunked))
}

func TestABodyMayHaveOneMiBAndNoMore(t *testing.T) {
	full := ping + strings.Repeat(" ", mib-len(ping))
	assert.Equal(t, http.StatusOK, serve(mcphttp.Config{}, post(full)).Code)
	response := serve(mcphttp.Config{}, post(full+" "))
	assert.Equal(t, http.StatusRequestEntityTooLarge, response.Code)
	assert.Contains(t, response.Body.String(), "larger than 1 MiB")
}

func TestMalformedJSONIsAParseError(t *testing.T) {
	response := serve(mcphttp.Config{}, post(`{"jsonrpc":`))
	assert.Equal(t, http.StatusBadRequest, response.Code)
	assert.JSONEq(t, `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"the request is not valid JSON"}}`, response.Body.String())
}

func TestTheHostMustBeLoopbackOrAllowed(t *testing.T) {
	config := mcphttp.Config{Hosts: []string{"Agent.Example", "proxy.example:8443", "fd00::1"}}
	for host, admitted := range map[string]bool{
		"localhost": true, "LOCALHOST:80": true, "127.0.0.1:3000": true, "127.8.0.1": true, "[::1]": true, "[::1]:3000": true,
		"agent.example": true, "AGENT.example:443": true, "proxy.example": true, "[fd00::1]:80": true,
		"": false, "other.example": false, "localhost.other.example": false, "127.0.0.1.other.example": false, "sub.agent.example": false,
	} {
		for _, config.AnyHost = range []bool{false, true} {
			request := post(ping)
			request.Host = host
			response := serve(config, request)
			if admitted || config.AnyHost {
				assert.Equal(t, http.StatusOK, response.Code, host)
			} else {
				assert.Equal(t, http.StatusForbidden, response.Code, host)
				assert.Contains(t, response.Body.String(), "allowed hosts")
			}
		}
	}
}

func TestAnAllowedHostPassesThroughALoopbackListener(t *testing.T) {
	rest := fmt.Sprintf("Host: agent.example\r\nContent-Type: application/json\r\nAccept: */*\r\nContent-Length: %d\r\n\r\n%s", len(ping), ping)
	assert.Equal(t, http.StatusOK, exchange(t, mcphttp.Config{Hosts: []string{"agent.example"}}, rest))
}

func TestBrowsersMayNotCallFromAnotherOrigin(t *testing.T) {
	for _, c := range []struct {
		header, value string
		want          int
	}{
		{"Origin", "http://localhost", http.StatusOK},
		{"Origin", "https://other.example", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
		{"Sec-Fetch-Site", "cross-site", http.StatusForbidden},
	} {
		request := post(ping)
		request.Header.Set(c.header, c.value)
		response := serve(mcphttp.Config{AnyHost: true}, request)
		assert.Equal(t, c.want, response.Code, c.value)
		assert.Equal(t, c.want != http.StatusOK, strings.Contains(response.Body.String(), "cross-origin"))
	}
}

func TestOtherPathsAndMethodsAreToldWhereToGo(t *testing.T) {
	response := serve(mcphttp.Config{}, httptest.NewRequest(http.MethodPost, "http://localhost/", nil))
	assert.Equal(t, http.StatusNotFound, response.Code)
	assert.Contains(t, response.Body.String(), "/mcp")

	response = serve(mcphttp.Config{}, httptest.NewRequest(http.MethodGet, "http://localhost/mcp", nil))
	assert.Equal(t, http.StatusMethodNotAllowed, response.Code)
	assert.Equal(t, "POST", response.Header().Get("Allow"))
}
