package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
)

// Encode writes compact JSON as JavaScript's JSON.stringify does, with <, > and & left as they are.
// Subscription ids are hashes of such text, and must equal those of other implementations.
func Encode[V any](value V) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// Decode reads the params of a request; missing ones count as {}. Its error is InvalidParams and
// names the field at fault but never a value, since params hold secrets.
func Decode[P any](params json.RawMessage) (P, error) {
	var decoded P
	if len(params) == 0 {
		return decoded, nil
	}
	err := json.Unmarshal(params, &decoded)
	if err == nil {
		return decoded, nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		field := strings.TrimPrefix(wrong.Field, "Position.") // embedded, so no name on the wire
		return decoded, InvalidParams.Errorf("%s must be %s", field, jsonName(wrong.Type.Kind()))
	}
	return decoded, InvalidParams.Errorf("params must be a JSON object")
}

func jsonName(kind reflect.Kind) string {
	switch {
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Struct || kind == reflect.Map:
		return "an object"
	case kind == reflect.Slice:
		return "an array"
	case strings.Contains(kind.String(), "int"):
		return "a whole number"
	default:
		return "a number"
	}
}

// Canonical returns arguments in one spelling. It sorts keys at every depth and keeps numbers as they were written.
func Canonical(arguments json.RawMessage) (json.RawMessage, error) {
	var object map[string]any // the shape is the type's business
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if len(arguments) > 0 && decoder.Decode(&object) != nil {
		return nil, InvalidParams.Errorf("arguments must be an object")
	}
	if object == nil {
		return json.RawMessage("{}"), nil
	}
	return Encode(object)
}
