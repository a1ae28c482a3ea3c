package client

import (
	"encoding/json"
	"errors"
	"regexp"
	"time"
)

// Event is one event from a server.
type Event struct {
	ID     string // the eventId, which stays the same when the event is sent again
	Name   string
	Time   time.Time
	Data   json.RawMessage // a JSON object, as it was sent
	Cursor string          // the position after this event; empty if the server gave none
	Raw    json.RawMessage // the whole envelope
}

// Gap says that the events just before Cursor were skipped.
type Gap struct {
	MessageID string
	Cursor    string
}

// Termination says that the server has ended a subscription.
type Termination struct {
	MessageID string
	Cause     *ServerError
}

// members is an object. A struct would not do, since encoding/json takes "Type" for "type".
type members map[string]json.RawMessage

// text returns a member if it is a string, and otherwise "".
func (m members) text(name string) (text string) {
	_ = json.Unmarshal(m[name], &text)
	return text
}

// instant is stricter than time.Parse, which takes a one-digit hour and an offset of 24 hours.
var instant = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)$`)

// event reads an envelope, which must have the name. It also returns what becomes of the stored cursor.
func (m members) event(name string, raw json.RawMessage) (e Event, next cursor, err error) {
	e = Event{ID: m.text("eventId"), Name: m.text("name"), Data: m["data"], Cursor: m.text("cursor"), Raw: raw}
	timestamp := m.text("timestamp")
	e.Time, err = time.Parse(time.RFC3339, timestamp)
	switch {
	case e.ID == "":
		return e, next, errors.New("the event has no eventId")
	case e.Name != name:
		return e, next, errors.New("the event has another name than the subscription")
	case err != nil || !instant.MatchString(timestamp):
		return e, next, errors.New("the event's timestamp is not an ISO instant with a zone")
	case !isObject(e.Data):
		return e, next, errors.New("the event's data is not an object")
	case m["cursor"] != nil && next.UnmarshalJSON(m["cursor"]) != nil:
		return e, next, errors.New("the event's cursor is neither a string nor null")
	}
	return e, next, nil
}

// cause returns the member "error", or nil unless it has a code and a message.
func (m members) cause() *ServerError {
	var wire struct {
		Code    *int
		Message *string
		Data    json.RawMessage
	}
	if json.Unmarshal(m["error"], &wire) != nil || wire.Code == nil || wire.Message == nil {
		return nil
	}
	return &ServerError{Code: *wire.Code, Message: *wire.Message, Data: wire.Data}
}
