package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

var errTooLarge = fmt.Errorf("the body is over %d bytes", protocol.MaxBody)

// NewHandler returns the handler for a subscriber's callback, at any path. It tells the sender only
// a status, or the challenge; the reason for a refusal goes to the receiver's OnError. It bounds the
// size of a body, and leaves the time that reading it may take to the http.Server.
func NewHandler(receiver client.Receiver) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, status, err := readBody(w, r)
		if err != nil {
			if receiver.OnError != nil {
				receiver.OnError(err)
			}
			w.Header().Set("Connection", "close") // or net/http would wait for the rest of the body before it answers
			w.WriteHeader(status)
			return
		}
		answer := receiver.Receive(r.Context(), client.Webhook{
			Key: r.URL.Query().Get(client.RoutingKey),
			ID:  r.Header.Get(headerSubscription),
			Headers: signature.Headers{
				ID:        r.Header.Get(headerID),
				Timestamp: r.Header.Get(headerTimestamp),
				Signature: strings.Join(r.Header.Values(headerSignature), " "),
			},
			Body: body,
		}, time.Now())
		if answer.Challenge == "" {
			w.WriteHeader(answer.Status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]string{"challenge": answer.Challenge}) // fails only if the sender has gone
	})
}

// readBody returns the body of a JSON POST, or the status with which to refuse the request.
func readBody(w http.ResponseWriter, r *http.Request) (body []byte, status int, err error) {
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return nil, http.StatusMethodNotAllowed, errors.New("the method is not POST")
	case mediaType != "application/json":
		return nil, http.StatusUnsupportedMediaType, errors.New("the media type is not application/json")
	case r.ContentLength > protocol.MaxBody:
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, protocol.MaxBody))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	case err != nil: // not 400, after which a server may give the event up
		return nil, http.StatusServiceUnavailable, fmt.Errorf("read the body: %w", err)
	}
	return body, 0, nil
}
