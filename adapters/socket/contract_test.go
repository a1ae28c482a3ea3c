package socket

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/openapi"
)

type described struct {
	Content map[string]struct{ Schema *jsonschema.Schema }
}

type description struct {
	Paths map[string]struct {
		Post struct {
			RequestBody described
			Responses   map[string]described
		}
	}
	Components struct {
		Responses map[string]described
		Schemas   map[string]*jsonschema.Schema
	}
}

func describe(t *testing.T) (d description) {
	require.NoError(t, json.Unmarshal([]byte(strings.ReplaceAll(openapi.Socket, "#/components/schemas/", "#/$defs/")), &d))
	return d
}

func (d description) check(t *testing.T, want described, body []byte) {
	schema := want.Content["application/json"].Schema
	schema.Defs = d.Components.Schemas
	resolved, err := schema.Resolve(nil)
	var value any
	if assert.NoError(t, err) && assert.NoError(t, json.Unmarshal(body, &value)) {
		assert.NoError(t, resolved.Validate(value), "%s", body)
	}
}

// checkHead checks the JSON with which a body of bytes begins.
func (d description) checkHead(t *testing.T, name string, body []byte) {
	var head json.RawMessage
	assert.NoError(t, json.NewDecoder(bytes.NewReader(body)).Decode(&head))
	d.check(t, described{map[string]struct{ Schema *jsonschema.Schema }{"application/json": {&jsonschema.Schema{Ref: "#/$defs/" + name}}}}, head)
}

// conforming checks all traffic of a handler against the description.
func conforming(t *testing.T, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d := describe(t)
		operation := d.Paths[r.URL.Path].Post
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Content-Type") == "application/octet-stream" {
			assert.Contains(t, operation.RequestBody.Content, "application/octet-stream")
			d.checkHead(t, "SayHead", body)
		} else {
			d.check(t, operation.RequestBody, body)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))

		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		if lines, streamed := operation.Responses["200"].Content["application/jsonl"]; streamed && answer.Code == http.StatusOK {
			operation.Responses["200"].Content["application/json"] = lines
			for line := range bytes.Lines(answer.Body.Bytes()) {
				d.check(t, operation.Responses["200"], line)
			}
		} else if answer.Header().Get("Content-Type") == "application/octet-stream" {
			assert.Contains(t, operation.Responses["200"].Content, "application/octet-stream")
			d.checkHead(t, "PieceHead", answer.Body.Bytes())
		} else if answer.Code == http.StatusOK {
			d.check(t, operation.Responses["200"], answer.Body.Bytes())
		} else {
			d.check(t, d.Components.Responses["Failure"], answer.Body.Bytes())
		}
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
}

func TestTheDescriptionListsExactlyTheRoutes(t *testing.T) {
	var served []string
	for _, route := range NewHandler(worker(&fake{})).(chi.Routes).Routes() {
		served = append(served, route.Pattern)
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(describe(t).Paths)), served)
}
