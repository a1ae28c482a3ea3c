package mcpclient

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/core/tool"
)

// searchTool is listed in place of the others by a server that is progressive.
const searchTool = "mcp_tools_search"

// maxToolPages bounds a list of tools that never ends.
const maxToolPages = 100

// toolSchema is a tool as it is listed or found.
type toolSchema struct {
	Name        string `json:"name"`
	InputSchema struct {
		Properties struct {
			Files json.RawMessage `json:"files"`
		} `json:"properties"`
	} `json:"inputSchema"`
}

// checkFiles refuses unless a tool takes files: the first release would pass over them, and send the text alone.
// It asks each time, because a server without sessions can be replaced unnoticed.
func (t *tools) checkFiles(ctx context.Context, name toolName) error {
	offered, err := t.list(ctx)
	if slices.ContainsFunc(offered, func(s toolSchema) bool { return s.Name == searchTool }) {
		var found toolResult[struct{ Matches []toolSchema }]
		query := map[string]string{"query": name.general, "detail": "full"}
		found, err = callTool[struct{ Matches []toolSchema }](ctx, t.client.link, searchTool, query)
		offered = append(offered, found.value.Matches...)
	}
	if err != nil || slices.ContainsFunc(offered, func(s toolSchema) bool {
		return (s.Name == name.general || s.Name == name.dm) && s.InputSchema.Properties.Files != nil
	}) {
		return err
	}
	return tool.Refuse(tool.ScopeRejected, "the server's %s takes no files, which need the media feature", name.general)
}

func (t *tools) list(ctx context.Context) (all []toolSchema, err error) {
	cursor := ""
	for range maxToolPages {
		page, err := t.client.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		for _, listed := range page.Tools {
			schema := toolSchema{Name: listed.Name}
			text, _ := json.Marshal(listed.InputSchema)   // it was JSON
			_ = json.Unmarshal(text, &schema.InputSchema) // one of another shape takes no files
			all = append(all, schema)
		}
		if cursor = page.NextCursor; cursor == "" {
			break
		}
	}
	return all, nil
}
