package mcpschema

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

var _ = []client.Validator{Arguments, Payload}

func check(schema, value string) error {
	return Payload(protocol.Definition{PayloadSchema: json.RawMessage(schema)}, json.RawMessage(value))
}

func TestEachValidatorUsesItsOwnSchema(t *testing.T) {
	definition := protocol.Definition{InputSchema: []byte(`{"required":["repo"]}`), PayloadSchema: []byte(`{"required":["text"]}`)}
	require.NoError(t, Arguments(definition, []byte(`{"repo":"a"}`)))
	require.NoError(t, Payload(definition, []byte(`{"text":"a"}`)))
	require.ErrorContains(t, Arguments(definition, []byte(`{"text":"a"}`)), `missing properties: ["repo"]`)
	require.ErrorContains(t, Payload(definition, []byte(`{"repo":"a"}`)), `missing properties: ["text"]`)
}

func TestValuesThatFitPass(t *testing.T) {
	for schema, value := range map[string]string{
		``: `{"a":1}`, `null`: `{"a":1}`, `true`: `{"a":1}`,
		`{"type":"integer"}`:                                   `123456789012345678901234567890`,
		`{"type":"number","minimum":0}`:                        `1e999999999`,
		`{"const":9007199254740993}`:                           `9007199254740993`,
		`{"maximum":9007199254740993}`:                         `9007199254740993`,
		`{"exclusiveMinimum":9007199254740992}`:                `9007199254740993`,
		`{"uniqueItems":true}`:                                 `[18446744073709551614,18446744073709551615]`,
		`{"properties":{"next":{"$ref":"#"}}}`:                 `{"next":{"next":{}}}`,
		`{"properties":{"$ref":{"type":"string"},"$id":true}}`: `{"$ref":"x"}`,
		`{"$id":"urn:a","$defs":{"a/b c":{"anyOf":[{"type":"null"}]}},"$ref":"#/$defs/a~1b%20c/anyOf/0"}`:         `null`,
		`{"$schema":"http://json-schema.org/draft-07/schema#","definitions":{"a":true},"$ref":"#/definitions/a"}`: `1`,
	} {
		require.NoError(t, check(schema, value), schema)
	}
}

func TestAMismatchNamesTheRuleAndNotTheValue(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`{"properties":{"n":{"type":"integer"}}}`, `{"n":"private: text"}`, `type (at "/properties/n")`},
		{`{"type":"string"}`, `9007199254740993`, `type (at "root")`},
		{`{"maximum":5}`, `9007199254740993`, `maximum (at "root")`},
		{`{"items":{"enum":["a"]}}`, `["private"]`, `enum (at "/items")`},
		{`{"additionalProperties":false}`, `{"private":1}`, `additionalProperties (at "root")`},
		{`{"propertyNames":{"maxLength":1}}`, `{"private":1}`, `maxLength (at "/propertyNames")`},
		{`{"anyOf":[{"pattern":"^a"},{"type":"null"}]}`, `"private"`, `anyOf (at "root")`},
		{`{}`, `{} private`, `it is not JSON`},
	} {
		err := check(c.schema, c.value)
		require.ErrorIs(t, err, ErrMismatch)
		require.EqualError(t, err, ErrMismatch.Error()+": "+c.want)
	}
}

func TestAnUnusableSchemaIsRefusedWithItsFault(t *testing.T) {
	remote := wiretest.Listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a $ref was fetched") }))
	doubling := `"d40":true`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	for schema, want := range map[string]string{
		`{"$ref":"` + remote + `"}`:                                "not of the form",
		`{"$ref":"#/$defs/none"}`:                                  "leads nowhere",
		`{"$ref":"#"}`:                                             "loop",
		`{"items":{"not":{"anyOf":[{"$ref":"#/items"}]}}}`:         "loop",
		`{"$ref":"#/$defs/d0","$defs":{` + doubling + `}}`:         "expand too far",
		`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`:                "$dynamicRef",
		`{"items":{"$id":"urn:a","$ref":"#"}}`:                     "inner $id",
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`:    "supported versions",
		`{"pattern":"("}`:                                          "pattern",
		`[]`:                                                       "array",
		`{"description":"` + strings.Repeat("a", maxSchema) + `"}`: "256 KiB",
	} {
		err := check(schema, `[1]`)
		require.ErrorIs(t, err, ErrBadSchema, want)
		require.ErrorContains(t, err, want)
	}
}

func TestTheCacheReusesSchemasAndStaysBounded(t *testing.T) {
	var c cache
	first, err := c.get([]byte(`{}`))
	require.NoError(t, err)
	second, _ := c.get([]byte(`{}`))
	require.Same(t, first, second)
	for i := range 1500 {
		_, err := c.get(fmt.Appendf(nil, `{"const":%d}`, i))
		require.NoError(t, err)
		require.LessOrEqual(t, len(c.entries), 1024)
	}
}
