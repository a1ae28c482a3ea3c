// Package sdk holds what the MCP Go SDK lacks or does otherwise than Earshot needs. Each part can go
// when the SDK catches up.
package sdk

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// statelessRevision is the first revision in which each request describes its client.
const statelessRevision = "2026-07-28"

// SessionRevisions returns the revisions that begin with initialize.
func SessionRevisions() []string {
	return slices.DeleteFunc(mcp.SupportedProtocolVersions(), func(revision string) bool { return revision >= statelessRevision })
}

// Call is a request for a custom method.
type Call struct {
	// Params are left undecoded, because the SDK quotes them in its errors, secrets included.
	Params json.RawMessage

	request *mcp.ServerRequest[*rawParams]
}

// Result is embedded in the result of a custom method.
type Result struct {
	mcp.ResultBase
	Type string `json:"resultType,omitempty"`
}

type extraKey struct{}

// AddMethod registers a custom method. Unlike a handler of the SDK, handle sees the whole request.
func AddMethod(server *mcp.Server, name string, handle func(context.Context, Call) (mcp.Result, error)) error {
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == name {
				ctx = context.WithValue(ctx, extraKey{}, request.GetExtra())
			}
			return next(ctx, method, request)
		}
	})
	return mcp.AddReceivingCustomMethod(server, name, func(ctx context.Context, session *mcp.ServerSession, params *rawParams) (mcp.Result, error) {
		if params == nil {
			params = &rawParams{}
		}
		extra, _ := ctx.Value(extraKey{}).(*mcp.RequestExtra)
		return handle(ctx, Call{params.raw, &mcp.ServerRequest[*rawParams]{Session: session, Params: params, Extra: extra}})
	})
}

// Complete returns the head of a result. The SDK gives a resultType to its own results only.
func (c Call) Complete() Result {
	if c.stateless() {
		return Result{Type: "complete"}
	}
	return Result{}
}

// Declares reports whether the client has the extension, by this request or by its initialize.
func (c Call) Declares(extension string) bool {
	if hasExtension(c.request.ClientCapabilities(), extension) {
		return true
	}
	// The SDK fills these from a session's first stateless request too, which binds no later one.
	initialize := c.request.Session.InitializeParams()
	return !c.stateless() && initialize != nil && hasExtension(initialize.Capabilities, extension)
}

// Contradicts reports whether the request has an Mcp-Name header that says another name. The SDK
// compares that header for its own methods only.
func (c Call) Contradicts(name string) bool {
	var header http.Header
	if c.request.Extra != nil {
		header = c.request.Extra.Header
	}
	for _, value := range header.Values("Mcp-Name") {
		if value != name && value != "=?base64?"+base64.StdEncoding.EncodeToString([]byte(name))+"?=" {
			return true
		}
	}
	return false
}

func (c Call) stateless() bool {
	revision, _ := c.request.Params.Meta[mcp.MetaKeyProtocolVersion].(string)
	return revision >= statelessRevision
}

func hasExtension(capabilities *mcp.ClientCapabilities, extension string) bool {
	if capabilities == nil {
		return false
	}
	_, ok := capabilities.Extensions[extension]
	return ok
}

// rawParams accepts any JSON.
type rawParams struct {
	mcp.ParamsBase
	raw json.RawMessage
}

func (p *rawParams) UnmarshalJSON(data []byte) error {
	p.raw = bytes.Clone(data)
	_ = json.Unmarshal(data, &p.ParamsBase) // params that are no object are the handler's to refuse
	return nil
}
