// Package grant is the rules of OAuth 2.1 for a server with one owner, who approves a client by
// showing the server's access secret. No code, token or secret is stored, only its hash.
//
// This package is for users of the library.
package grant

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
)

// Keeper is what an authorization server asks of whoever keeps the grants. A refusal is an *Error.
type Keeper interface {
	// Announce says which access secret is in force. If it is a new one, all grants end.
	Announce(ctx context.Context, issuer Issuer) error
	Register(ctx context.Context, registration Registration) (Credentials, error)
	// Client returns a client if the redirect is one of its own. After an error, nothing may be sent there.
	Client(ctx context.Context, id, redirect string) (Registration, error)
	// Approve returns an authorization code if the owner has given the right secret.
	Approve(ctx context.Context, issuer Issuer, approval Approval) (code string, err error)
	Exchange(ctx context.Context, issuer Issuer, exchange Exchange) (Tokens, error)
	Refresh(ctx context.Context, issuer Issuer, client Credentials, token string) (Tokens, error)
	// Revoke ends the grant of an access or refresh token. An unknown token is no error.
	Revoke(ctx context.Context, client Credentials, token string) error
	// Verify returns the id of the grant behind an access token.
	Verify(ctx context.Context, issuer Issuer, token string) (grantID string, err error)
}

// Issuer is the server on whose behalf a call is made.
type Issuer struct {
	Key      string `json:"key"`      // KeyOf its access secret
	Resource string `json:"resource"` // the URL of its endpoint, to which tokens are bound
}

// KeyOf stands in for an access secret, which thus never leaves the server.
func KeyOf(secret string) string { return hash("earshot access secret " + secret) }

// Approval is a filled-in consent form.
type Approval struct {
	Client    string `json:"client"`
	Redirect  string `json:"redirect"`
	Challenge string `json:"challenge"` // of PKCE, by S256
	Guess     string `json:"guess"`     // KeyOf what was typed
}

// Exchange asks for the tokens of a code.
type Exchange struct {
	Client   Credentials `json:"client"`
	Code     string      `json:"code"`
	Redirect string      `json:"redirect"` // optional, as in OAuth 2.1
	Verifier string      `json:"verifier"`
}

// Tokens is what a client gets.
type Tokens struct {
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	ExpiresIn int    `json:"expires_in"` // seconds, of Access
}

// Code is an error code of OAuth. It is an error itself, so errors.Is(err, grant.InvalidGrant) works.
type Code string

// The codes.
const (
	InvalidRequest  Code = "invalid_request"
	InvalidClient   Code = "invalid_client"
	InvalidGrant    Code = "invalid_grant"
	InvalidToken    Code = "invalid_token"
	InvalidRedirect Code = "invalid_redirect_uri"
	InvalidMetadata Code = "invalid_client_metadata"
	AccessDenied    Code = "access_denied" // the typed secret is wrong
	SlowDown        Code = "slow_down"     // a limit has been reached, for a minute at most
)

func (c Code) Error() string { return string(c) }

// Errorf returns an error with this code. The description reaches the client.
func (c Code) Errorf(format string, args ...any) *Error {
	return &Error{Code: c, Description: fmt.Sprintf(format, args...)}
}

// Error is a refusal, as OAuth writes it.
type Error struct {
	Code        Code   `json:"error"`
	Description string `json:"error_description"`
}

func (e *Error) Error() string { return e.Description }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// hash is also PKCE's S256. All that it hashes is random or long, so it need not be slow.
func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func matches(hashed, text string) bool {
	return subtle.ConstantTimeCompare([]byte(hashed), []byte(hash(text))) == 1
}
