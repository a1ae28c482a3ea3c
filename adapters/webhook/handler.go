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

// Anybody may post, so only maxLarge requests at once get more than smallBody of memory.
const (
	smallBody   = 32 << 10
	maxLarge    = 32
	seatTimeout = 5 * time.Second
)

var (
	errTooLarge = fmt.Errorf("the body is over %d bytes", protocol.MaxBody)
	errNoSeat   = fmt.Errorf("%d other bodies of over %d bytes are in progress", maxLarge, smallBody)
)

// NewHandler returns the handler for a subscriber's callback, at any path. It tells the sender only
// a status, or the challenge; the reason for a refusal goes to the receiver's OnError. It bounds the
// size of a body and how many large ones it holds, and leaves the time that reading one may take to
// the http.Server.
//
// It answers:
//   - 200 with the challenge, and 204 once the callback has returned nil and the cursor is stored;
//   - 400 to a malformed body, or one that ValidatePayload refuses;
//   - 401 to an unknown subscription, a wrong signature, or a timestamp over 5 minutes off;
//   - 405, 413 and 415 to what is not a POST, over 256 KiB, or not JSON;
//   - 410 if the subscription has expired;
//   - 503 if a callback or the store failed or panicked, the subscription is pending or an unanswered refresh may
//     have renewed it, or 32 bodies over 32 KiB were in progress for 5 s.
func NewHandler(receiver client.Receiver) http.Handler {
	seats := make(chan struct{}, maxLarge)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		source := &seatedBody{ReadCloser: r.Body, seats: seats}
		defer source.leave()
		body, status, err := readBody(w, r, source)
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
func readBody(w http.ResponseWriter, r *http.Request, source io.ReadCloser) (body []byte, status int, err error) {
	switch mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return nil, http.StatusMethodNotAllowed, errors.New("the method is not POST")
	case mediaType != "application/json":
		return nil, http.StatusUnsupportedMediaType, errors.New("the media type is not application/json")
	case r.ContentLength > protocol.MaxBody:
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	body, err = io.ReadAll(http.MaxBytesReader(w, source, protocol.MaxBody))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	case err != nil: // not 400, after which a server may give the event up
		return nil, http.StatusServiceUnavailable, fmt.Errorf("read the body: %w", err)
	}
	return body, 0, nil
}

// seatedBody takes a seat before it reads on past smallBody.
type seatedBody struct {
	io.ReadCloser
	seats  chan struct{}
	read   int
	seated bool
}

func (b *seatedBody) Read(p []byte) (int, error) {
	if b.read > smallBody && !b.seated {
		select {
		case b.seats <- struct{}{}:
			b.seated = true
		case <-time.After(seatTimeout):
			return 0, errNoSeat
		}
	}
	n, err := b.ReadCloser.Read(p)
	b.read += n
	return n, err
}

func (b *seatedBody) leave() {
	if b.seated {
		<-b.seats
	}
}
