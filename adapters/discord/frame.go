package discord

import (
	"bytes"
	"encoding/json"
	"errors"
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
	opAck            = 11

	eventMessage     = "MESSAGE_CREATE"
	eventInteraction = "INTERACTION_CREATE"
)

var errUnreadableFrame = errors.New("a frame was not in the documented form")

// envelope is the form of every gateway payload.
type envelope[Data any] struct {
	Op       int    `json:"op"`
	Sequence int64  `json:"s,omitempty"`
	Event    string `json:"t,omitempty"`
	Data     Data   `json:"d"`
}

// frame is a payload from the gateway.
type frame struct {
	envelope[json.RawMessage]
	message *wireMessage // set for a MESSAGE_CREATE that could be read
	size    int          // in bytes, as it came
}

// Discord happens to name the event first, which lets nearly all traffic be decoded in one pass.
var messagePrefix = []byte(`{"t":"` + eventMessage + `"`)

func decodeFrame(data []byte) (frame, error) {
	f := frame{size: len(data)}
	if bytes.HasPrefix(data, messagePrefix) {
		var e envelope[wireMessage]
		if json.Unmarshal(data, &e) == nil && e.Event == eventMessage && e.Data.complete() {
			f.Op, f.Sequence, f.Event, f.message = e.Op, e.Sequence, e.Event, &e.Data
			return f, nil
		}
	}
	if json.Unmarshal(data, &f.envelope) != nil {
		return frame{}, errUnreadableFrame
	}
	if f.Event == eventMessage {
		if w := new(wireMessage); decodeSound(f.Data, w) && w.complete() {
			f.message = w
		}
	}
	return f, nil
}
