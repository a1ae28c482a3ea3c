package sdk

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
)

const (
	// maxBulk is the size of the largest answer to a bulk call. It has room for an image of 8 MiB in base64.
	maxBulk = 16 << 20
	// An answer of over smallBulk is most likely 4 MiB of a file in base64, which fits into usualBulk.
	smallBulk = 64 << 10
	usualBulk = 5600 << 10
)

// ErrLongAnswer says that the answer to a bulk call is too large to be read.
var ErrLongAnswer = errors.New("the answer is larger than 16 MiB")

// Borrowed is a json.RawMessage that is not copied, since it may be megabytes. It is good for json.Unmarshal, whose
// input stays as it is, and not for a json.Decoder.
type Borrowed []byte

// UnmarshalJSON implements json.Unmarshaler.
func (b *Borrowed) UnmarshalJSON(text []byte) error {
	*b = text
	return nil
}

// divertBulk moves the result in a JSON response to the trace, and leaves the SDK an empty one.
func (t *Trace) divertBulk(response *http.Response) (*http.Response, error) {
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		return response, nil
	}
	defer response.Body.Close()
	body, err := readBulk(response.Body)
	if err != nil {
		return nil, err
	}
	var answer struct {
		ID     json.RawMessage `json:"id"`
		Result Borrowed        `json:"result"`
	}
	if json.Unmarshal(body, &answer) == nil && bytes.HasPrefix(answer.Result, []byte("{")) {
		t.bulk.Store(new(json.RawMessage(answer.Result)))
		body = []byte(`{"jsonrpc":"2.0","id":` + string(answer.ID) + `,"result":{"content":[]}}`)
	}
	diverted := *response
	diverted.Body = io.NopCloser(bytes.NewReader(body))
	return &diverted, nil
}

// readBulk makes room in one step, since growing by stages would hold the answer twice.
func readBulk(source io.Reader) ([]byte, error) {
	var body bytes.Buffer
	_, err := body.ReadFrom(io.LimitReader(source, smallBulk))
	if err == nil && body.Len() == smallBulk {
		body.Grow(usualBulk - smallBulk)
		_, err = body.ReadFrom(io.LimitReader(source, maxBulk-smallBulk+1))
	}
	if body.Len() > maxBulk {
		return nil, ErrLongAnswer
	}
	return body.Bytes(), err
}
