package discord

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

var _ message.Directory = (*Client)(nil)

// wireListed is a channel or a thread in a list.
type wireListed struct {
	ID         message.ID `json:"id"`
	Name       string     `json:"name"`
	Type       enum       `json:"type"`
	Parent     message.ID `json:"parent_id"`
	Last       message.ID `json:"last_message_id"`
	Overwrites []struct {
		ID    message.ID          `json:"id"`
		Allow message.Permissions `json:"allow,string"`
		Deny  message.Permissions `json:"deny,string"`
	} `json:"permission_overwrites"`
	Thread struct {
		Archived time.Time `json:"archive_timestamp"`
	} `json:"thread_metadata"`
}

type wireThreads struct {
	Threads []wireListed `json:"threads"`
	More    bool         `json:"has_more"`
}

// channels keeps the venues, so that reading history need not ask for them.
func (c *Client) channels(wire ...wireListed) []message.Channel {
	all := make([]message.Channel, len(wire))
	for i, w := range wire {
		all[i] = message.Channel{ID: w.ID, Name: w.Name, Type: message.ChannelType(w.Type.value), Parent: w.Parent, Last: w.Last, Archived: w.Thread.Archived}
		c.directory.learnVenue(w.ID, w.Type)
		for _, o := range w.Overwrites {
			all[i].Overwrites = append(all[i].Overwrites, message.Overwrite(o))
		}
	}
	return all
}

// Direct implements message.Directory. Discord returns the DM that exists, so asking is harmless.
func (c *Client) Direct(ctx context.Context, user message.ID) (message.Channel, error) {
	dm, err := request[wireListed](ctx, c, call{method: http.MethodPost, path: "/users/@me/channels", body: fmt.Appendf(nil, `{"recipient_id":"%s"}`, user)})
	if err != nil {
		return message.Channel{}, err
	}
	if dm.ID == 0 {
		return message.Channel{}, unreadable()
	}
	c.directory.places.put(dm.ID, message.Place{Kind: message.Direct})
	return c.channels(dm)[0], nil
}

// Roles implements message.Directory. It also learns which role is the bot's own, since history may be read
// before the gateway has told of the guild.
func (c *Client) Roles(ctx context.Context, guild message.ID) (map[message.ID]message.Permissions, error) {
	wire, err := request[[]struct {
		wireRole
		Permissions message.Permissions `json:"permissions,string"`
	}](ctx, c, guildCall(guild, "/roles"))
	roles := map[message.ID]message.Permissions{}
	for _, role := range wire {
		roles[message.ID(role.ID)] = role.Permissions
		c.directory.learnRole(role.wireRole)
	}
	return roles, err
}

// MemberRoles implements message.Directory.
func (c *Client) MemberRoles(ctx context.Context, guild, member message.ID) ([]message.ID, error) {
	wire, err := request[struct {
		Roles []message.ID `json:"roles"`
	}](ctx, c, guildCall(guild, "/members/"+member.String()))
	return wire.Roles, err
}

// Channels implements message.Directory.
func (c *Client) Channels(ctx context.Context, guild message.ID) ([]message.Channel, error) {
	wire, err := request[[]wireListed](ctx, c, guildCall(guild, "/channels"))
	return c.channels(wire...), err
}

// ActiveThreads implements message.Directory.
func (c *Client) ActiveThreads(ctx context.Context, guild message.ID) ([]message.Channel, error) {
	wire, err := request[wireThreads](ctx, c, guildCall(guild, "/threads/active"))
	return c.channels(wire.Threads...), err
}

// ArchivedThreads implements message.Directory.
func (c *Client) ArchivedThreads(ctx context.Context, channel message.ID, private bool, after message.Channel) (message.Threads, error) {
	path, before := "/threads/archived/public", after.Archived.UTC().Format(time.RFC3339Nano)
	if private {
		path, before = "/users/@me/threads/archived/private", after.ID.String()
	}
	query := url.Values{"limit": {"100"}}
	if after.ID != 0 {
		query.Set("before", before)
	}
	wire, err := request[wireThreads](ctx, c, call{method: http.MethodGet, path: channelPath(channel) + path, query: query})
	return message.Threads{Threads: c.channels(wire.Threads...), More: wire.More}, err
}

func guildCall(guild message.ID, path string) call {
	return call{method: http.MethodGet, path: "/guilds/" + guild.String() + path}
}
