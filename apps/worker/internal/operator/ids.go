//go:build unix

package operator

import (
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

// pick returns the one item whose id begins with the prefix. kind is the singular of its command's name.
func pick[T any](kind string, items []T, id func(T) string, prefix string) (none T, _ error) {
	if prefix == "" {
		return none, fmt.Errorf("give more of the %s's id; see `"+program.Name()+" %[1]ss list`", kind)
	}
	var found []T
	for _, item := range items {
		if strings.HasPrefix(id(item), prefix) {
			found = append(found, item)
		}
	}
	switch len(found) {
	case 0:
		return none, fmt.Errorf("no %s has an id that begins with %q; see `"+program.Name()+" %[1]ss list`", kind, prefix)
	case 1:
		return found[0], nil
	}
	return none, fmt.Errorf("%d %ss have an id that begins with %q; give more of it", len(found), kind, prefix)
}

// eventIDs returns what the operator may mean: an eventId, or the events that a message's id or link could have become.
func eventIDs(given string) []string {
	if given = strings.TrimSpace(given); strings.Contains(given, ".com/channels/") {
		given = path.Base(given)
	}
	if id, err := message.ParseID(given); err == nil {
		return inbox.EventIDs(id)
	}
	return []string{given}
}

// link returns the address of a message in Discord, or without one of its conversation.
// A reply that was imported without its event has none.
func link(guild, channel, id message.ID) string {
	if channel == 0 {
		return ""
	}
	place := "@me"
	if guild != 0 {
		place = guild.String()
	}
	if id == 0 {
		return fmt.Sprintf("https://discord.com/channels/%s/%s", place, channel)
	}
	return fmt.Sprintf("https://discord.com/channels/%s/%s/%s", place, channel, id)
}

// hostOf leaves out the path and the query, which may be secret.
func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Host
}
