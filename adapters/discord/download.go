package discord

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// Download implements message.Downloader. A file's host is not Discord's API: it gets no token, and its answers
// have no bearing on the limits. A file's URL is a credential, so no fault quotes it or what the host said.
func (c *Client) Download(ctx context.Context, file message.Attachment, offset, length int64) (io.ReadCloser, error) {
	if offset < 0 || length < 0 || offset > file.Size || length > file.Size-offset {
		return nil, &message.Fault{Kind: message.Refused, Detail: "the range does not lie within the file"}
	}
	req, err := http.NewRequest(http.MethodGet, file.URL, nil)
	if err != nil || !mayDownload(req.URL, c.fileOrigin) {
		return nil, &message.Fault{Kind: message.Refused, Detail: "the file is not on one of Discord's attachment hosts"}
	}
	if length == 0 && file.Size > 0 {
		return http.NoBody, nil // no Range header can ask for nothing
	}
	req.Header.Set("User-Agent", c.api.UserAgent)
	req.Header.Set("Accept-Encoding", "identity")
	if length > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}

	body := newWatchedBody(ctx, c.timing.stall)
	resp, err := body.open(c.pooled, req) //nolint:bodyclose // closing body does it
	var p *piece
	if err == nil {
		p, err = cutPiece(resp, body, file.Size, offset, length)
	}
	if err != nil {
		_ = body.Close()
		return nil, err
	}
	return p, nil
}

// mayDownload reports whether a URL is on one of Discord's attachment hosts, or has the origin given.
func mayDownload(u *url.URL, also string) bool {
	origin := originOf(u)
	return u.User == nil &&
		(origin == "https://cdn.discordapp.com:443" || origin == "https://media.discordapp.net:443" || origin == also)
}

// originOf lowers only ASCII letters, since some others have an ASCII letter as their lower case.
func originOf(u *url.URL) string {
	host := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, u.Hostname())
	usual := map[string]string{"http": "80", "https": "443"}
	return u.Scheme + "://" + net.JoinHostPort(host, cmp.Or(u.Port(), usual[u.Scheme]))
}

// hostFault explains an answer that is not the file.
func hostFault(resp *http.Response) error {
	status := resp.StatusCode
	fault := &message.Fault{Kind: message.Refused, Status: status, Detail: fmt.Sprintf("the file's host answered HTTP %d", status)}
	switch {
	case status == http.StatusNotFound || status == http.StatusGone:
		// The host says the same of a URL that has expired. Only a fresh URL tells the two apart.
		fault.Status, fault.Detail = http.StatusNotFound, "the file is gone, or its address has expired"
	case status == http.StatusRequestedRangeNotSatisfiable:
		return wrongSize("fewer")
	case status == http.StatusTooManyRequests:
		fault.Kind, fault.Wait = message.RateLimited, cmp.Or(seconds(resp.Header.Get("Retry-After")), time.Second)
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		fault.Detail = "the file's host answered with a redirect, which is never followed"
	case status < http.StatusBadRequest || status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		fault.Kind = message.Uncertain
	}
	return fault
}

var errStalled = errors.New("the file's host stalled")

// watchedBody ends a download whose host keeps it waiting. Time between reads does not count.
type watchedBody struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	patience time.Duration
	alarm    *time.Timer
	body     io.ReadCloser
}

func newWatchedBody(ctx context.Context, patience time.Duration) *watchedBody {
	ctx, cancel := context.WithCancelCause(ctx)
	alarm := time.AfterFunc(patience, func() { cancel(errStalled) })
	return &watchedBody{ctx: ctx, cancel: cancel, patience: patience, alarm: alarm, body: http.NoBody}
}

// open uses a bare transport, which follows no redirect.
func (w *watchedBody) open(transport http.RoundTripper, req *http.Request) (*http.Response, error) {
	defer w.alarm.Stop()
	resp, err := transport.RoundTrip(req.WithContext(w.ctx))
	if err != nil {
		return nil, w.fault(err)
	}
	w.body = resp.Body
	return resp, nil
}

// Read fails with io.EOF or a *message.Fault.
func (w *watchedBody) Read(p []byte) (int, error) {
	w.alarm.Reset(w.patience)
	defer w.alarm.Stop()
	n, err := w.body.Read(p)
	if err != nil && (!errors.Is(err, io.EOF) || w.ctx.Err() != nil) {
		err = w.fault(err)
	}
	return n, err
}

func (w *watchedBody) Close() error {
	w.cancel(nil)
	return w.body.Close()
}

// fault quotes only errors that cannot hold the host's words, which may repeat the URL.
func (w *watchedBody) fault(err error) error {
	detail := "the download broke off"
	if errors.Is(context.Cause(w.ctx), errStalled) {
		detail = fmt.Sprintf("%v for %s", errStalled, w.patience)
	} else if w.ctx.Err() != nil {
		detail = "the download was given up: " + w.ctx.Err().Error()
	} else if network, ok := errors.AsType[*net.OpError](err); ok {
		detail += ": " + network.Error()
	} else if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		detail += ": " + certificate.Error()
	}
	return &message.Fault{Kind: message.Uncertain, Detail: detail}
}
