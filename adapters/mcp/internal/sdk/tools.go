package sdk

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// paramHeadersSince is the first revision in which a tool can ask for arguments as headers.
	paramHeadersSince = "2026-07-28"
	maxToolPages      = 1000
)

// LearnTools lists the server's tools, once for each session. The SDK makes the Mcp-Param-* headers
// of a call only from a list that it has seen. A list that fails is left to the next call: most tools
// need no header, and a server refuses a call that lacks one.
func (s *Session) LearnTools(ctx context.Context) {
	if !s.wire.overHTTP || s.InitializeResult().ProtocolVersion < paramHeadersSince || s.knowsTools.Load() {
		return
	}
	cursor := ""
	for range maxToolPages {
		page, err := s.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return
		}
		if page.NextCursor == "" || page.NextCursor == cursor {
			break
		}
		cursor = page.NextCursor
	}
	s.knowsTools.Store(true)
}
