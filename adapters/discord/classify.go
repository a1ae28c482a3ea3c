package discord

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"

	"github.com/earshot-mcp/earshot/core/message"
)

// Discord's JSON error codes.
const (
	codeGeneral      = 0     // names no cause
	firstCode        = 10001 // a lower one is a proxy's, which often repeats the HTTP status
	codeEdgeBlock    = 40333
	codeWebhookToken = 50027 // the token in the path has expired
)

// classify never wraps err: discordgo's errors hold the token and the answer's body.
func classify(r call, ex *exchange, body []byte, err error) *message.Fault {
	fault := &message.Fault{Kind: message.Uncertain, Status: ex.status}
	code, fromDiscord := errorCode(body)
	fault.Code = code
	switch {
	case ex.status == 0:
		if !ex.connected.Load() {
			fault.Kind = message.Unreached
		}
		fault.Detail = "the request failed"
		if failed, ok := errors.AsType[*url.Error](err); ok && (!r.tokenless || !ex.connected.Load()) {
			// net/http quotes an answer that it cannot parse, which may repeat a path with a credential.
			fault.Detail = failed.Err.Error()
		}
	case ex.status < http.StatusMultipleChoices:
		fault.Detail = "the answer was cut short, too large or of an unexpected kind"
	case ex.status < http.StatusBadRequest || ex.status > http.StatusUnavailableForLegalReasons:
		// Beside 3xx and 5xx, these are the proxies' own statuses, such as 499, which can follow the effect.
	case ex.status == http.StatusTooManyRequests:
		fault.Kind = message.RateLimited
	case ex.status == http.StatusUnauthorized && fromDiscord && !r.tokenless && code != codeWebhookToken:
		fault.Kind = message.Unauthorized
	case lasting(ex.status, code):
		fault.Kind = message.Refused
	default:
		fault.Kind = message.Unreached
	}
	return fault
}

// lasting reports whether asking again would get the same 4xx. That takes a cause named by Discord
// itself, since its edge network and proxies use the same statuses for troubles that pass.
func lasting(status, code int) bool {
	switch status {
	case http.StatusRequestEntityTooLarge:
		return true // whoever says so, the request will not shrink
	case http.StatusRequestTimeout, http.StatusTooEarly:
		return false
	default:
		return code != codeGeneral && code != codeEdgeBlock
	}
}

// errorCode returns the code in a body, and whether the body is one of Discord's errors at all.
func errorCode(body []byte) (code int, fromDiscord bool) {
	var refusal struct {
		Code *int `json:"code"`
	}
	if json.Unmarshal(body, &refusal) != nil || refusal.Code == nil {
		return codeGeneral, false
	}
	if code = *refusal.Code; code != codeGeneral && code < firstCode {
		return codeGeneral, false
	}
	return code, true
}
