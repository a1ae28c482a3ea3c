// Package openapi describes the worker's private API, which Earshot's server calls on a Unix socket.
//
// This package only lets Earshot's own modules meet. It stays compatible, but you should not need it.
package openapi

import _ "embed" // for the description

// Socket is the description, in OpenAPI 3.1.
//
//go:embed socket.json
var Socket string
