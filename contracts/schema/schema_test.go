package schema_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/tool"
)

func TestEverySchemaDescribesAnObjectWithoutReferences(t *testing.T) {
	all := []json.RawMessage{
		schema.Envelope(), schema.Control(), schema.ContextInput(), schema.ContextOutput(), schema.ReplyInput(), schema.ReplyOutput(),
		schema.SearchInput(), schema.SearchOutput(), schema.DispatchInput(), schema.AttachmentInput(), schema.AttachmentOutput(), schema.ReadOutput(),
		schema.SayOutput(),
	}
	for _, kind := range []tool.Kind{tool.Reply, tool.Post, tool.Progress, tool.Ask, tool.Notify} {
		all = append(all, schema.SayInput(kind), schema.WithFiles(schema.SayInput(kind)))
	}
	for _, definition := range schema.Events() {
		all = append(all, definition.InputSchema, definition.PayloadSchema)
	}
	for _, document := range all {
		var head struct{ Type string }
		if err := json.Unmarshal(document, &head); err != nil || head.Type != "object" || bytes.Contains(document, []byte("$ref")) {
			t.Errorf("not a self-contained schema of an object (%v):\n%s", err, document)
		}
	}
}

func TestEventDescriptionsStayUnder400Characters(t *testing.T) {
	for _, definition := range schema.Events() {
		if n := len(definition.Description); n == 0 || n >= 400 {
			t.Errorf("%s has a description of %d characters", definition.Name, n)
		}
	}
}
