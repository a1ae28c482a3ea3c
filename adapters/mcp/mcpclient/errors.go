package mcpclient

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/client"
)

// The errors of a Client, beside *[AuthError], *[StatusError] and those of package client.
var (
	ErrConfig = errors.New("invalid client configuration")
	// ErrBothModes is an ErrConfig too.
	ErrBothModes = fmt.Errorf("%w: set Store or Managed, not both", ErrConfig)

	ErrNotDirect  = errors.New("direct subscriptions need a client with Config.Store")
	ErrNotManaged = errors.New("managed subscriptions need a client with Config.Managed")
	ErrNoEvents   = errors.New("the server does not offer MCP Events")
	ErrClosed     = errors.New("the client is closed")

	// ErrOutcomeUnknown says that a request was sent and no answer came, so the server may have acted on it.
	ErrOutcomeUnknown = errors.New("the outcome of the request is unknown")
)

// AuthError says that the server did not accept the credentials, or that OAuth yielded none.
type AuthError struct {
	Status int   // 401 or 403
	Err    error // the failure of OAuth, the *client.ServerError in the body, or nil
}

func (e *AuthError) Error() string {
	text := "the server wants a valid access token (HTTP 401)"
	if e.Status == http.StatusForbidden {
		text = "the server forbids access (HTTP 403)"
	}
	if e.Err != nil {
		text += ": " + e.Err.Error()
	}
	return text
}

// Unwrap returns the cause.
func (e *AuthError) Unwrap() error { return e.Err }

// StatusError is an HTTP answer that holds no answer of an MCP server, such as a proxy's error page.
type StatusError struct{ Status int }

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server's URL answered HTTP %d", e.Status)
	switch {
	case e.Status/100 == 3:
		text += ", a redirect that is not followed; configure the final URL"
	case e.Status == http.StatusNotFound, e.Status == http.StatusMethodNotAllowed:
		text += "; check that its path is the MCP endpoint"
	}
	return text
}

// explain turns an error of the SDK into one of ours, and reports whether it is a clear no.
func explain(err error) (_ error, refused bool) {
	var answer error
	if refusal, ok := errors.AsType[*sdk.Refusal](err); ok {
		answer = &client.ServerError{Code: int(refusal.Sent.Code), Message: refusal.Sent.Message, Data: refusal.Sent.Data}
	}
	failure, badStatus := errors.AsType[*sdk.HTTPError](err)
	switch {
	case badStatus && failure.OAuth != nil:
		return &AuthError{Status: failure.Status, Err: failure.OAuth}, true
	case badStatus && failure.Denied():
		return &AuthError{Status: failure.Status, Err: answer}, true
	case answer != nil:
		return answer, true
	case badStatus:
		return &StatusError{Status: failure.Status}, false
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err, false // without the URL, which may hold a secret
	}
	return err, false
}
