package mcptools

import (
	"encoding/json"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

// maxArgument is the size in JSON of the largest argument that is decoded. Only files may take more of a large request.
const maxArgument = 1 << 20

func absent(argument sdk.Borrowed) bool { return argument == nil || string(argument) == "null" }

// decode reads the named arguments, and passes over the rest.
func decode[R any](arguments json.RawMessage, names ...string) (request R, err error) {
	fields, err := members(arguments)
	if err != nil {
		return request, err
	}
	return pick[R](fields, names...)
}

func members(arguments json.RawMessage) (map[string]sdk.Borrowed, error) {
	fields, err := protocol.Decode[map[string]sdk.Borrowed](arguments)
	if err != nil {
		return nil, tool.Refuse(tool.ValidationFailed, "arguments must be a JSON object")
	}
	return fields, nil
}

// pick decodes only the named fields, because encoding/json would take "Content" for "content".
func pick[R any](fields map[string]sdk.Borrowed, names ...string) (request R, err error) {
	picked := map[string]json.RawMessage{}
	for _, name := range names {
		if len(fields[name]) > maxArgument {
			return request, tool.Refuse(tool.ValidationFailed, "%s is over 1 MiB; only files may be that large", name)
		}
		if field, found := fields[name]; found {
			picked[name] = json.RawMessage(field)
		}
	}
	text, err := protocol.Encode(picked)
	if err != nil {
		return request, err
	}
	if request, err = protocol.Decode[R](text); err != nil {
		// Of a wrong item, encoding/json names only the array, which would read "choices must be a string".
		if choices := picked["choices"]; choices != nil && json.Unmarshal(choices, new([]string)) != nil {
			return request, tool.Refuse(tool.ValidationFailed, "choices must be an array of strings")
		}
		return request, tool.Refuse(tool.ValidationFailed, "%v", err)
	}
	return request, nil
}
