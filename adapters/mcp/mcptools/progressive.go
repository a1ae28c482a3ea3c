package mcptools

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/contracts/schema"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	searchName = "mcp_tools_search"
	readName   = "mcp_tools_read"
	writeName  = "mcp_tools_write"
)

// progressive returns the three tools that stand for the others. The dispatchers repeat the rules,
// because a model that uses them never sees the others' descriptions.
func progressive(tools []entry, config Config) []entry {
	findable := slices.DeleteFunc(slices.Clone(tools), func(e entry) bool { return config.Hidden || e.off })
	reads, readOutput := "Run a context tool that "+searchName+" finds.", schema.ContextOutput()
	if config.Features.Has(feature.Media) {
		reads += " Run " + attachmentName + " to read a file that an event or its context lists in attachments."
		readOutput = schema.ReadOutput()
	}
	writes, writeOutput := "Run a reply tool that "+searchName+" finds."+oneReply, schema.ReplyOutput()
	if ways := otherWays(config.Features); ways != "" {
		writes, writeOutput = writes+" It also runs the other tools that send."+ways+" Some take a key."+sameKey, schema.SayOutput()
	}
	if config.Features.Has(feature.Media) {
		writes += withFiles
	}
	return []entry{
		{Tool: &mcp.Tool{
			Name:         searchName,
			Title:        "Find a tool",
			Description:  "Find the tools that read and answer the Discord conversation of an event. Run a match with the dispatcher that it names.",
			Annotations:  &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)},
			InputSchema:  schema.SearchInput(),
			OutputSchema: schema.SearchOutput(),
		}, run: search(findable)},
		{Tool: &mcp.Tool{
			Name:         readName,
			Title:        "Run a tool that reads",
			Description:  reads + textIsData + guestRule,
			Annotations:  annotations(true),
			InputSchema:  schema.DispatchInput(),
			OutputSchema: readOutput,
		}, run: dispatch(readName, tools)},
		{Tool: &mcp.Tool{
			Name:         writeName,
			Title:        "Run a tool that replies",
			Description:  writes + textIsData + guestRule,
			Annotations:  annotations(false),
			InputSchema:  schema.DispatchInput(),
			OutputSchema: writeOutput,
		}, run: dispatch(writeName, tools)},
	}
}

// dispatcher follows the annotation, since hosts run read-only tools without asking.
func (e entry) dispatcher() string {
	if e.Annotations.ReadOnlyHint {
		return readName
	}
	return writeName
}

type dispatchRequest struct {
	Tool string `json:"tool"`
}

func dispatch(dispatcher string, tools []entry) action {
	return func(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
		fields, err := members(arguments)
		if err != nil {
			return nil, err
		}
		request, err := pick[dispatchRequest](fields, "tool")
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(tools, func(e entry) bool { return e.Name == request.Tool })
		if i < 0 {
			return nil, tool.Refuse(tool.ValidationFailed, "tool must be a name that %s gives", searchName)
		}
		chosen := tools[i]
		if chosen.dispatcher() != dispatcher {
			return nil, tool.Refuse(tool.DispatchModeMismatch, "%s is run by %s, not by %s", chosen.Name, chosen.dispatcher(), dispatcher)
		}
		return chosen.run(ctx, json.RawMessage(fields["args"]))
	}
}
