//go:build unix

package setup

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	mentionAuthors = "MCP_EVENTS_MENTION_AUTHOR_IDS"
	allowedGuilds  = "ALLOWED_GUILDS"
)

// admitAgent sets the policies so that a newly chosen agent can answer and ask, and hears only the author.
func (f folder) admitAgent(c *console, author, guild message.ID) {
	f.worker.change(c, mentionAuthors, author.String())
	f.agent.change(c, settings.AgentAuthorIDs, author.String())
	for _, file := range []*file{f.worker, f.server} {
		file.change(c, features, "all")
		file.drop(c, "MCP_WRITE_MODE", "preview")
		if guilds := items(file.get(allowedGuilds)); len(guilds) > 0 && guild != 0 && !slices.Contains(guilds, guild.String()) {
			file.change(c, allowedGuilds, strings.Join(append(guilds, guild.String()), ","))
		}
	}
	f.worker.drop(c, "MCP_EVENTS_RECORD", "subscribed") // the runner is no webhook subscriber
	f.server.drop(c, "MCP_EVENTS_CATALOG", "mentions")
	if f.server.effective(allowedGuilds) != "" {
		f.server.change(c, "MCP_ALLOW_USER_SCOPED", "true")
	}
	categories := items(strings.ToLower(f.server.effective("MCP_CATEGORIES")))
	if len(categories) > 0 && !slices.Contains(categories, "messages") && !slices.Contains(categories, "all") {
		f.server.change(c, "MCP_CATEGORIES", "")
	}
}

// replaceAuthor gives a new author the old one's place in the lists of who may reach the agent that is kept.
func (f folder) replaceAuthor(c *console, old, author message.ID) {
	replace := func(file *file, name string) {
		if ids := items(file.get(name)); len(ids) > 0 && old != author {
			ids = slices.DeleteFunc(ids, func(id string) bool { return id == old.String() || id == author.String() })
			file.change(c, name, strings.Join(append(ids, author.String()), ","))
		}
	}
	replace(f.worker, mentionAuthors)
	replace(f.agent, settings.AgentAuthorIDs)
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// effective returns a setting as the program will read it.
func (f *file) effective(name string) string {
	return cmp.Or(strings.TrimSpace(os.Getenv(name)), f.get(name))
}

// drop unsets a setting that has this word. If the environment has it, warnOfEnvironment then says so.
func (f *file) drop(c *console, name, word string) {
	if strings.EqualFold(f.effective(name), word) || strings.EqualFold(f.get(name), word) {
		f.change(c, name, "")
	}
}

// change sets a setting, and says so if that alters a file that was there.
func (f *file) change(c *console, name, value string) {
	if f.existed && f.get(name) != value {
		c.say("For the agent, %s is now %s in %s.", name, cmp.Or(value, "unset"), f.name())
	}
	f.values[name] = value
}
