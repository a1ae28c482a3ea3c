package sdk

import (
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Rejection is the answer to input that never reaches the SDK, whose own answers quote the input
// and cannot carry a null id.
type Rejection struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Error   jsonrpc.Error   `json:"error"`
}

// TooLarge answers a request of more than limit bytes.
func TooLarge(limit int64) Rejection {
	return reject(jsonrpc.CodeInvalidRequest, fmt.Sprintf("the request is larger than %d MiB", limit>>20))
}

// TooCrowded answers a request that is [Crowded].
func TooCrowded() Rejection {
	return reject(jsonrpc.CodeInvalidRequest, fmt.Sprintf("a request of over %d MiB may hold at most %d values", MaxRequest>>20, maxValues))
}

// BatchTooLong answers a batch of more than [MaxBatch] messages.
func BatchTooLong() Rejection {
	return reject(jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch may hold at most %d messages", MaxBatch))
}

// Busy answers a request that got no seat, and so was not begun.
func Busy() Rejection {
	return reject(jsonrpc.CodeInternalError, "the server has too many requests in progress; try again in a moment")
}

// NotJSON answers a request that cannot be parsed.
func NotJSON() Rejection { return reject(jsonrpc.CodeParseError, "the request is not valid JSON") }

// notJSONRPC answers JSON of the wrong shape, under its id if it has a usable one.
func notJSONRPC(frame []byte) Rejection {
	rejection := reject(jsonrpc.CodeInvalidRequest,
		`the request must be one object, not a batch, with "jsonrpc": "2.0", a method, and a string or number as any id`)
	var head struct {
		ID any `json:"id"`
	}
	if json.Unmarshal(frame, &head) == nil {
		if id, err := jsonrpc.MakeID(head.ID); err == nil {
			rejection.ID, _ = json.Marshal(id.Raw()) // a string, a number or nil
		}
	}
	return rejection
}

func reject(code int64, message string) Rejection {
	return Rejection{Version: "2.0", Error: jsonrpc.Error{Code: code, Message: message}}
}
