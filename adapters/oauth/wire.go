package oauth

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"time"

	"github.com/earshot-mcp/earshot/core/grant"
)

const (
	maxBody     = 64 << 10
	bodyTimeout = 15 * time.Second
	formType    = "application/x-www-form-urlencoded"
)

// The codes that only HTTP gives rise to.
const (
	invalidTarget       grant.Code = "invalid_target"
	unsupportedGrant    grant.Code = "unsupported_grant_type"
	unsupportedResponse grant.Code = "unsupported_response_type"
	unavailable         grant.Code = "temporarily_unavailable"
)

var errTooLarge = grant.InvalidRequest.Errorf("the body may have %d bytes", maxBody)

// endpoint returns what to write as JSON.
type endpoint func(http.ResponseWriter, *http.Request) (any, error)

func (s *Server) serveJSON(success int, answer endpoint) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status := success
		body, err := answer(w, r)
		if err != nil {
			status, body = s.explain(w, r, err)
		}
		if errors.Is(err, grant.InvalidClient) {
			status = http.StatusUnauthorized
			w.Header().Set("WWW-Authenticate", `Basic realm="OAuth clients"`)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
	}
}

// explain returns what to tell the client, and sets Retry-After. A fault must not look like a
// refusal, at which clients throw their tokens away.
func (s *Server) explain(w http.ResponseWriter, r *http.Request, err error) (status int, refusal *grant.Error) {
	refusal, refused := errors.AsType[*grant.Error](err)
	switch {
	case !refused:
		s.logFault(r.Context(), err)
		w.Header().Set("Retry-After", "1")
		return http.StatusServiceUnavailable, unavailable.Errorf("the worker, which keeps the grants, is not answering; try again in a moment")
	case refusal.Code == grant.SlowDown:
		w.Header().Set("Retry-After", "60")
		return http.StatusTooManyRequests, refusal
	case refusal.Code == grant.AccessDenied:
		return http.StatusForbidden, refusal
	case refusal == errTooLarge:
		return http.StatusRequestEntityTooLarge, refusal
	}
	return http.StatusBadRequest, refusal
}

// readBody bounds size and time, as anybody may post here.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxBody {
		w.Header().Set("Connection", "close") // or net/http would wait for the body before it answers
		return nil, errTooLarge
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // net/http's own writers all can
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, grant.InvalidRequest.Errorf("the body could not be read to its end")
	}
	return body, nil
}

func readForm(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	body, err := readBody(w, r)
	if err != nil {
		return nil, err
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != formType {
		return nil, grant.InvalidRequest.Errorf("Content-Type must be %s", formType)
	}
	form, err := parseParameters(string(body))
	return form, cmp.Or(err, checkOnce(form))
}

func parseParameters(text string) (url.Values, error) {
	parameters, err := url.ParseQuery(text)
	if err != nil {
		return nil, grant.InvalidRequest.Errorf("the parameters are not properly URL-encoded")
	}
	return parameters, nil
}

func checkOnce(parameters url.Values) error {
	for name, values := range parameters {
		if len(values) > 1 {
			return grant.InvalidRequest.Errorf("the parameter %.40s is repeated", url.QueryEscape(name))
		}
	}
	return nil
}

func checkPresent(parameters url.Values, names ...string) error {
	for _, name := range names {
		if parameters.Get(name) == "" {
			return grant.InvalidRequest.Errorf("%s is required", name)
		}
	}
	return nil
}

func keepPrivate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Pragma", "no-cache")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		// With no-referrer, browsers would post our own form with Origin: null.
		w.Header().Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}

// allowAnySite is safe because no endpoint takes a cookie.
func allowAnySite(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After, WWW-Authenticate")
		next.ServeHTTP(w, r)
	})
}

func preflight(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Access-Control-Allow-Methods", "GET, POST")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Mcp-Protocol-Version")
	w.WriteHeader(http.StatusNoContent)
}
