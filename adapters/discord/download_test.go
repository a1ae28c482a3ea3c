package discord

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
)

const digits = "0123456789"

func TestFilesComeOnlyFromDiscordsHostsOrTheAPIsOrigin(t *testing.T) {
	for address, want := range map[string]bool{
		"https://cdn.discordapp.com/a?hm=1": true, "https://media.discordapp.net/a": true,
		"HTTPS://CDN.discordapp.com:443/a": true, "http://api.test/a": true,
		"http://cdn.discordapp.com/a": false, "https://cdn.discordapp.com:8443/a": false,
		"https://cdn.discordapp.com.other.test/a": false, "https://cdn.discordapp.com@other.test/a": false,
		"https://user@cdn.discordapp.com/a": false, "https://cdn.dİscordapp.com/a": false,
		"https://api.test/a": false, "http://api.test:81/a": false, "//cdn.discordapp.com/a": false, "": false,
	} {
		u, err := url.Parse(address)
		require.NoError(t, err)
		require.Equal(t, want, mayDownload(u, "http://api.test:80"), address)
	}
	c, err := New(Config{Token: "t"})
	require.NoError(t, err)
	require.Empty(t, c.fileOrigin)
}

// fileHost returns a client whose API has the origin of serve, and a file of ten bytes there.
func fileHost(t *testing.T, serve http.HandlerFunc) (*Client, message.Attachment) {
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		assert.Equal(t, "identity", r.Header.Get("Accept-Encoding"))
		assert.Equal(t, "/file", r.URL.Path)
		serve(w, r)
	}))
	t.Cleanup(host.Close)
	c, err := New(Config{Token: "t", APIURL: host.URL + "/api"})
	require.NoError(t, err)
	return c, message.Attachment{Size: int64(len(digits)), URL: host.URL + "/file?hm=signature"}
}

// download reads as io.ReadFull does, which sees no error that comes with the last bytes or after them.
func download(t *testing.T, c *Client, file message.Attachment, offset, length int64) (string, error) {
	body, err := c.Download(t.Context(), file, offset, length)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data := make([]byte, length)
	if _, err = io.ReadFull(body, data); err == nil {
		rest, err := io.ReadAll(body)
		require.NoError(t, err)
		require.Empty(t, rest)
	}
	return string(data), err
}

func ranged(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	}
}

func answer(status int, text string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, text)
	}
}

func chunked(text string) http.HandlerFunc {
	return answer(http.StatusOK, text, "Transfer-Encoding", "chunked")
}

func TestADownloadGivesExactlyItsRange(t *testing.T) {
	for name, serve := range map[string]http.HandlerFunc{
		"ranges": ranged(digits), "no ranges": answer(http.StatusOK, digits), "no length": chunked(digits),
		"a wider range": answer(http.StatusPartialContent, digits, "Content-Range", "bytes 0-9/*"),
	} {
		c, file := fileHost(t, serve)
		for _, r := range [][2]int64{{0, 10}, {0, 1}, {3, 4}, {9, 1}, {10, 0}} {
			got, err := download(t, c, file, r[0], r[1])
			require.NoError(t, err, name)
			require.Equal(t, digits[r[0]:r[0]+r[1]], got, name)
		}
	}
	c, file := fileHost(t, ranged(""))
	file.Size = 0
	_, err := download(t, c, file, 0, 0)
	require.NoError(t, err)
}

func TestADownloadFailsWithItsCauseAndWithoutItsURL(t *testing.T) {
	stall := func(sent string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if sent != "" {
				_, _ = io.WriteString(w, sent)
				_ = http.NewResponseController(w).Flush()
			}
			<-r.Context().Done()
		}
	}
	echo := func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
			_, _ = io.WriteString(conn, r.RequestURI+"\r\n\r\n")
			_ = conn.Close()
		}
	}
	const partial = http.StatusPartialContent
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		kind  message.FaultKind
		says  string
	}{
		"longer by its range":   {ranged(digits + "x"), message.Uncertain, "more bytes"},
		"shorter by its range":  {ranged(digits[:9]), message.Uncertain, "fewer bytes"},
		"ends before the range": {ranged("0"), message.Uncertain, "fewer bytes"},
		"longer by its length":  {answer(http.StatusOK, digits+"x"), message.Uncertain, "more bytes"},
		"longer by its body":    {chunked(digits + "x"), message.Uncertain, "more bytes"},
		"shorter by its body":   {chunked(digits[:9]), message.Uncertain, "fewer bytes"},
		"ends in the piece":     {chunked(digits[:4]), message.Uncertain, "fewer bytes"},
		"cut":                   {answer(http.StatusOK, "0123", "Content-Length", "10"), message.Uncertain, "broke off"},
		"another range":         {answer(partial, "456", "Content-Range", "bytes 4-6/10"), message.Uncertain, "another range"},
		"no range":              {answer(partial, "3456"), message.Uncertain, "which range"},
		"compressed":            {answer(http.StatusOK, digits, "Content-Encoding", "gzip"), message.Uncertain, "compressed"},
		"silent":                {stall(""), message.Uncertain, "stalled"},
		"stalls in the piece":   {stall("01234"), message.Uncertain, "stalled"},
		"not HTTP":              {echo, message.Uncertain, "broke off"},
		"redirect":              {answer(http.StatusFound, "", "Location", "/other?hm=signature"), message.Refused, "redirect"},
		"gone":                  {answer(http.StatusNotFound, ""), message.Refused, "gone"},
		"blocked":               {answer(http.StatusForbidden, ""), message.Refused, "HTTP 403"},
		"wants a login":         {answer(http.StatusUnauthorized, `{"code":0}`), message.Refused, "HTTP 401"},
		"limited":               {answer(http.StatusTooManyRequests, "", "Retry-After", "60"), message.RateLimited, "1m0s"},
		"down":                  {answer(http.StatusBadGateway, ""), message.Uncertain, "HTTP 502"},
	} {
		t.Run(name, func(t *testing.T) {
			client, file := fileHost(t, c.serve)
			if c.says == "stalled" {
				client.timing.stall = 50 * time.Millisecond
			}
			_, err := download(t, client, file, 3, 4)
			fault := requireFault(t, c.kind, err)
			require.ErrorContains(t, err, c.says)
			require.NotContains(t, err.Error(), "signature")
			require.Equal(t, name == "gone", fault.Gone())
			require.NoError(t, client.barred(call{}, bucket{}), "the API is as open as before")
		})
	}
}

func TestARefusedDownloadMakesNoRequest(t *testing.T) {
	never := func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }
	c, file := fileHost(t, never)
	_, elsewhere := fileHost(t, never)
	_, err := c.Download(t.Context(), elsewhere, 0, 1)
	require.EqualError(t, err, "the file is not on one of Discord's attachment hosts")
	_, err = c.Download(t.Context(), file, 8, 3)
	require.EqualError(t, err, "the range does not lie within the file")
}
