package mcptools

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	category = "messages" // of every tool, as in MCP_CATEGORIES

	maxQuery       = 200
	defaultMatches = 8
	maxMatches     = 20
)

type searchRequest struct {
	Query    string `json:"query"`
	Category string `json:"category"`
	Limit    *int   `json:"limit"`
	Detail   string `json:"detail"`
}

type searchResult struct {
	Total   int     `json:"total_matches"`
	Matches []match `json:"matches"`
}

type match struct {
	Name        string          `json:"name"`
	Category    string          `json:"category"`
	Dispatcher  string          `json:"dispatcher"`
	Summary     string          `json:"summary"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
}

func search(tools []entry) action {
	return func(_ context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
		request, err := decode[searchRequest](arguments, "query", "category", "limit", "detail")
		if err == nil {
			err = request.validate()
		}
		if err != nil {
			return nil, err
		}
		found := request.find(tools)
		result := searchResult{Total: len(found), Matches: []match{}}
		for _, e := range found[:min(len(found), request.limit())] {
			m := match{Name: e.Name, Category: category, Dispatcher: e.dispatcher(), Summary: e.summary()}
			if request.Detail == "full" || len(found) == 1 {
				m.InputSchema = e.InputSchema.(json.RawMessage)
			}
			result.Matches = append(result.Matches, m)
		}
		return resultOf(result)
	}
}

func (r searchRequest) limit() int {
	if r.Limit == nil {
		return defaultMatches
	}
	return *r.Limit
}

func (r searchRequest) validate() error {
	switch {
	case utf8.RuneCountInString(r.Query) > maxQuery:
		return tool.Refuse(tool.ValidationFailed, "query must have at most %d characters", maxQuery)
	case r.limit() < 1 || r.limit() > maxMatches:
		return tool.Refuse(tool.ValidationFailed, "limit must be from 1 to %d", maxMatches)
	case r.Detail != "" && r.Detail != "compact" && r.Detail != "full":
		return tool.Refuse(tool.ValidationFailed, "detail must be compact or full")
	}
	return nil
}

// find returns the tool that the query names, or else those that hold any of its words, best first.
func (r searchRequest) find(tools []entry) []entry {
	if r.Category != "" && !strings.EqualFold(r.Category, category) {
		return nil
	}
	query := strings.ToLower(strings.TrimSpace(r.Query))
	if query == "" {
		return tools
	}
	if i := slices.IndexFunc(tools, func(e entry) bool { return e.Name == query }); i >= 0 {
		return tools[i : i+1]
	}
	words := strings.FieldsFunc(query, func(c rune) bool { return !unicode.IsLetter(c) })
	found := slices.DeleteFunc(slices.Clone(tools), func(e entry) bool { return e.holds(words) == 0 })
	slices.SortStableFunc(found, func(a, b entry) int { return b.holds(words) - a.holds(words) })
	return found
}

// summary is the description's first sentence; the dispatchers' descriptions have the rules.
func (e entry) summary() string {
	first, _, _ := strings.Cut(e.Description, ". ")
	return first + "."
}

func (e entry) holds(words []string) (count int) {
	text := strings.ToLower(e.Name + " " + e.summary())
	for _, word := range words {
		if strings.Contains(text, word) {
			count++
		}
	}
	return count
}
