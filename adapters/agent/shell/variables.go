//go:build unix

package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/earshot-mcp/earshot/core/runner"
)

type variable struct {
	name, value string
	chatOnly    bool
}

func variables(turn runner.Turn) []variable {
	return []variable{
		{"EARSHOT_EVENT_ID", turn.EventID, false},
		{"EARSHOT_AUTHOR_ID", turn.Author.String(), false},
		{"EARSHOT_CONVERSATION", turn.Conversation.String(), false},
		{"EARSHOT_SESSION", turn.Session.ID, true},
		{"EARSHOT_TURN", strconv.Itoa(turn.Session.Turn), true},
		{"EARSHOT_FILES", turn.Folders.Files, true},
		{"EARSHOT_OUTBOX", turn.Folders.Outbox, true},
	}
}

func environment(config Config, turn runner.Turn) []string {
	env := withoutVariables(config.Env)
	for _, v := range variables(turn) {
		if config.Chat || !v.chatOnly {
			env = append(env, v.name+"="+v.value)
		}
	}
	return env
}

// withoutVariables drops those of another turn, which a runner inherits if an agent has started it.
func withoutVariables(env []string) []string {
	stale := variables(runner.Turn{})
	return slices.DeleteFunc(slices.Clone(env), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.ContainsFunc(stale, func(v variable) bool { return v.name == name })
	})
}
