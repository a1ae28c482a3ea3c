package postgres_test

import (
	"context"

	"github.com/earshot-mcp/earshot/adapters/postgres"
)

// Watcher is an alias of a type in core, which apidiff cannot follow. Released code like this must still compile.
var (
	_ = postgres.Watcher{Appended: func() {}, Changed: func() {}, Freed: func() {}, Connected: func() {}}

	_ func(*postgres.Store, context.Context, postgres.Watcher) = (*postgres.Store).Watch
)
