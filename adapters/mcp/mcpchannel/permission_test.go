package mcpchannel_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpchannel"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/tool"
)

// author answers asks by a script, and after that leaves them pending.
type author struct {
	tool.Backend
	mu        sync.Mutex
	script    []outcome
	asked     map[string]string // content by key
	withdrawn []string
}

type outcome struct {
	tool.Receipt
	err error
}

func clicks(label string) outcome {
	return outcome{Receipt: tool.Receipt{Status: tool.Answered, Choice: label}}
}

func (a *author) Say(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	if *request.ExpiresSeconds == 0 {
		time.Sleep(time.Second)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() != nil {
		return tool.Receipt{}, ctx.Err()
	}
	if *request.ExpiresSeconds == 0 {
		a.withdrawn = append(a.withdrawn, request.Key)
		return tool.Receipt{Status: tool.Expired}, nil
	}
	a.asked[request.Key] = request.Content
	if len(a.script) == 0 {
		return tool.Receipt{Status: tool.Pending}, nil
	}
	next := a.script[0]
	a.script = a.script[1:]
	return next.Receipt, next.err
}

func relayed(t *testing.T, script []outcome, test func(*host, *author)) {
	a := &author{script: script, asked: map[string]string{}}
	hostedWith(t, mcpchannel.Config{Backend: a, Features: feature.Ask}, func(h *host) {
		require.Contains(h, string(h.initialize("2025-11-25").Result), `"claude/channel/permission":{}`)
		test(h, a)
		require.NoError(h, h.in.Close())
		require.NoError(h, <-h.served)
	})
}

func (h *host) prompt(id, input string) {
	h.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/claude/channel/permission_request",`+
		`"params":{"request_id":%q,"tool_name":"Bash","description":"List","input_preview":%s}}`, id, input))
}

func (h *host) expectVerdict(id, behavior string) {
	assert.JSONEq(h, fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/claude/channel/permission",`+
		`"params":{"request_id":%q,"behavior":%q}}`, id, behavior), h.read())
}

func TestAPromptKeepsItsKeyThroughWaitsAndFaultsAndTheNextGetsAnother(t *testing.T) {
	pending := outcome{Receipt: tool.Receipt{Status: tool.Pending}}
	script := []outcome{pending, {err: tool.Refuse(tool.WorkerUnavailable, "away")}, {err: errors.New("EOF")}, clicks("Allow"), clicks("Deny")}
	relayed(t, script, func(h *host, a *author) {
		h.prompt("abcde", `"ls"`)
		h.expectVerdict("abcde", "allow")
		h.prompt("abcde", `"ls"`)
		h.expectVerdict("abcde", "deny")
		assert.Len(h, a.asked, 2)
		assert.Empty(h, a.withdrawn)
	})
}

func TestAllButAClickOnAllowDenies(t *testing.T) {
	for name, script := range map[string][]outcome{
		"expired":      {{Receipt: tool.Receipt{Status: tool.Expired}}},
		"failed":       {{Receipt: tool.Receipt{Status: tool.Failed}}},
		"needs_review": {{Receipt: tool.Receipt{Status: tool.NeedsReview}}},
		"preview":      {{err: tool.Refuse(tool.WritePreview, "preview")}},
		"deadline":     nil,
	} {
		relayed(t, script, func(h *host, a *author) {
			h.prompt("abcde", `"PRIVATE"`)
			h.expectVerdict("abcde", "deny")
			assert.Len(h, a.withdrawn, 1)
			assert.Contains(h, h.log.String(), name)
			assert.NotContains(h, h.log.String(), "PRIVATE")
		})
	}
}

func TestWhatCannotBeShownWholeIsDeniedUnasked(t *testing.T) {
	relayed(t, nil, func(h *host, a *author) {
		for _, input := range []string{`"` + strings.Repeat("a", tool.MaxContent) + `"`, `{"command":"ls"}`} {
			h.prompt("abcde", input)
			h.expectVerdict("abcde", "deny")
		}
		assert.Empty(h, a.asked)
	})
}

func TestTheOldestPromptMakesRoomAndAllAreWithdrawnWhenTheHostLeaves(t *testing.T) {
	var after *author
	relayed(t, nil, func(h *host, a *author) {
		for _, id := range "aabcdefghijklmnopq" { // the second a replaces the first, which gets no verdict
			h.prompt(string(id), `"ls"`)
			synctest.Wait()
		}
		h.expectVerdict("a", "deny")
		after = a
	})
	assert.Len(t, after.asked, 18)
	assert.Len(t, after.withdrawn, 18)
}

func TestWithoutAskNoPromptIsRelayed(t *testing.T) {
	a := &author{asked: map[string]string{}}
	hostedWith(t, mcpchannel.Config{Backend: a, Features: feature.All() &^ feature.Ask}, func(h *host) {
		assert.NotContains(h, string(h.initialize("2025-11-25").Result), "claude/channel/permission")
		h.prompt("abcde", `"ls"`)
		synctest.Wait()
		assert.Empty(h, a.asked)
	})
}
