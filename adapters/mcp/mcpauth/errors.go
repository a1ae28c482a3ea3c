package mcpauth

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/oauth2"
)

var (
	// ErrConfig reports a Config that cannot work.
	ErrConfig = errors.New("oauth: invalid configuration")
	// ErrDiscovery reports missing or unacceptable metadata.
	ErrDiscovery = errors.New("oauth: discovery failed")
	// ErrRegistration reports that dynamic registration gave no client.
	ErrRegistration = errors.New("oauth: registration failed")
	// ErrAuthorization reports a login that ended without a code.
	ErrAuthorization = errors.New("oauth: authorization failed")
	// ErrState reports a redirect that does not answer the login in progress.
	ErrState = errors.New("oauth: the redirect's state is not the one sent")
	// ErrIssuer reports a redirect or a preregistered client that belongs to
	// another authorization server.
	ErrIssuer = errors.New("oauth: wrong issuer")
	// ErrExchange reports that the code bought no tokens.
	ErrExchange = errors.New("oauth: code exchange failed")
	// ErrRefresh reports a failed refresh. The stored tokens are kept.
	ErrRefresh = errors.New("oauth: refresh failed")
	// ErrStore wraps an error of the Store.
	ErrStore = errors.New("oauth: store failed")
)

// RefusedError is the authorization server's refusal, wrapped in the error of
// the step that it refused. It leaves out the server's free text, which often
// quotes the token or the code.
type RefusedError struct {
	Code   string // such as "invalid_grant"; empty unless a standard code
	Status int    // the token endpoint's HTTP status; otherwise zero
}

func (e *RefusedError) Error() string {
	text := "the authorization server refused"
	if e.Code != "" {
		text += " with " + e.Code
	}
	if e.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", e.Status)
	}
	return text
}

const (
	invalidGrant  = "invalid_grant"
	invalidClient = "invalid_client"
)

var standardCodes = []string{
	invalidGrant, invalidClient, "invalid_request", "invalid_scope", "invalid_target",
	"unauthorized_client", "unsupported_grant_type", "unsupported_response_type",
	"access_denied", "server_error", "temporarily_unavailable",
	"login_required", "consent_required", "interaction_required",
	"invalid_redirect_uri", "invalid_client_metadata",
}

func refused(code string, status int) error {
	if !slices.Contains(standardCodes, code) {
		code = ""
	}
	return &RefusedError{Code: code, Status: status}
}

func refusedWith(err error, code string) bool {
	refusal, ok := errors.AsType[*RefusedError](err)
	return ok && refusal.Code == code
}

// tokenError restates an error of x/oauth2, which quotes the response body.
func tokenError(step, err error) error {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("%w: %w", step, refused(answer.ErrorCode, answer.Response.StatusCode))
	}
	if network, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%w: %w", step, network)
	}
	return fmt.Errorf("%w: the answer holds no readable access token", step)
}
