package sdk

import (
	"context"
	"log/slog"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Logger returns logger, or a silent one for nil.
func Logger(logger *slog.Logger) *slog.Logger {
	if logger == nil {
		return slog.New(slog.DiscardHandler)
	}
	return logger
}

// InternalError tells the client of a fault and nothing about it.
func InternalError() error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "internal error; the server's log has the cause"}
}

// Recover answers a panic with an internal error. Without it a panic ends the process.
func Recover(logger *slog.Logger) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
			defer func() {
				if cause := recover(); cause != nil {
					logger.ErrorContext(ctx, "request panicked", "method", method, "cause", cause, "stack", string(debug.Stack()))
					result, err = nil, InternalError()
				}
			}()
			return next(ctx, method, request)
		}
	}
}

// AdvertiseEvents declares the extension and, since the SDK has no field for capabilities.events,
// swaps the results of initialize and server/discover for ones that do.
func AdvertiseEvents(extension string) mcp.Middleware {
	widen := func(base *mcp.ServerCapabilities) capabilities {
		base.AddExtension(extension, nil) // each result has its own copy
		return capabilities{ServerCapabilities: base}
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			if err != nil {
				return nil, err
			}
			switch r := result.(type) {
			case *mcp.InitializeResult:
				return &initializeResult{r, widen(r.Capabilities)}, nil
			case *mcp.DiscoverResult:
				return &discoverResult{r, widen(r.Capabilities)}, nil
			}
			return result, nil
		}
	}
}

type capabilities struct {
	*mcp.ServerCapabilities
	Events struct{} `json:"events"`
}

type initializeResult struct {
	*mcp.InitializeResult
	Capabilities capabilities `json:"capabilities"`
}

type discoverResult struct {
	*mcp.DiscoverResult
	Capabilities capabilities `json:"capabilities"`
}
