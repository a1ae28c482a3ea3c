package source

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	attemptTimeout = 2 * time.Minute
	firstWait      = 250 * time.Millisecond
	longestWait    = 15 * time.Second
)

// persist repeats a call for as long as its failure may pass.
func persist[T any](ctx context.Context, what string, call func(context.Context) (T, error)) (T, error) {
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		result, err := call(attempt)
		cancel()
		if err == nil || ctx.Err() != nil || lasting(err) {
			return result, err
		}
		log.Printf("cannot %s yet, trying again in %v: %v", what, wait, err)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}

// lasting reports whether somebody has to act before the same call can succeed.
func lasting(err error) bool {
	if page, ok := errors.AsType[*mcpclient.StatusError](err); ok {
		return page.Status < 500 && page.Status != http.StatusRequestTimeout && page.Status != http.StatusTooManyRequests
	}
	if errors.As(err, new(*client.ServerError)) {
		return !errors.Is(err, protocol.Unavailable)
	}
	return errors.As(err, new(*mcpclient.AuthError)) || errors.As(err, new(*tls.CertificateVerificationError)) ||
		slices.ContainsFunc([]error{
			mcpclient.ErrConfig, mcpclient.ErrNoEvents, http.ErrSchemeMismatch,
			client.ErrInvalid, client.ErrUnknownEvent, client.ErrKeyInUse, client.ErrBadAnswer,
		}, func(kind error) bool { return errors.Is(err, kind) })
}

type misconfigured struct{ error }

// Misconfigured reports whether the flags fit neither the file nor the server, so that a new start would fail too.
func Misconfigured(err error) bool {
	return errors.As(err, new(misconfigured)) || errors.Is(err, mcpclient.ErrConfig) ||
		errors.Is(err, mcpclient.ErrNoEvents) || errors.Is(err, protocol.Forbidden)
}

// Explain adds what the user can do about an error.
func (c Config) Explain(err error) error {
	var hint string
	switch auth, denied := errors.AsType[*mcpclient.AuthError](err); {
	case denied && auth.Status == http.StatusUnauthorized && c.Token == "":
		hint = "set " + TokenVariable + " to the server's bearer secret"
	case denied && auth.Status == http.StatusUnauthorized:
		hint = "check " + TokenVariable
	case errors.Is(err, client.ErrUnknownEvent) && c.Listen == "":
		hint = "an event that comes only by webhook needs --listen"
	case errors.Is(err, protocol.CallbackEndpoint):
		hint = "the server must be able to reach --listen, by way of --callback if it is on another machine"
	case errors.Is(err, client.ErrInvalid) && c.Callback == "" && strings.Contains(err.Error(), "HTTPS"):
		hint = "give an HTTPS --callback that leads to --listen, or listen on 127.0.0.1"
	case errors.Is(err, protocol.InvalidParams) && c.Callback == "" && strings.Contains(err.Error(), "HTTPS"):
		hint = "leave out --listen, give an HTTPS --callback, " +
			"or set MCP_EVENTS_ALLOW_INSECURE_LOCALHOST=true on a worker on this machine"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, hint)
}
