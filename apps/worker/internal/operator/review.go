//go:build unix

package operator

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/tool"
)

// Stuck is the state of a part that is sending, but whose outcome nobody will record.
const Stuck reply.State = "stuck"

// UnsettledPart is a part that may or may not be in Discord.
type UnsettledPart struct {
	Subject
	Number  int       `json:"part"` // from 1
	Parts   int       `json:"parts"`
	Created time.Time `json:"created"`
	Link    string    `json:"link"` // to the question, or to the conversation if there is none
	Part
}

// UnsettledParts returns the parts that are uncertain, stuck or on their way, the oldest first.
func (o *Installation) UnsettledParts(ctx context.Context, withText bool) ([]UnsettledPart, error) {
	entries, err := reply.Unsettled(ctx, o.Store)
	if err != nil {
		return nil, err
	}
	alive, err := o.workers(ctx)
	if err != nil {
		return nil, err
	}
	unsettled := []UnsettledPart{}
	for _, entry := range entries {
		guild, err := o.guildOf(ctx, entry.EventID)
		if err != nil {
			return nil, err
		}
		for i, p := range entry.Parts {
			if !p.Unsettled() {
				continue
			}
			d := UnsettledPart{
				Subject: subjectOf(entry), Number: i + 1, Parts: len(entry.Parts), Created: entry.Created,
				Link: link(guild, entry.Channel, entry.Message), Part: describeReply(entry, withText).Parts[i],
			}
			if p.State == reply.Sending && p.Abandoned(time.Now(), alive) {
				d.State, d.Reason = Stuck, reply.AbandonedReason
			}
			unsettled = append(unsettled, d)
		}
	}
	return unsettled, nil
}

// guildOf takes today's guild for a mention that cleanup has removed.
func (o *Installation) guildOf(ctx context.Context, eventID string) (message.ID, error) {
	if name, _, ok := inbox.ParseEventID(eventID); !ok || name != tool.MentionEvent {
		return 0, nil
	}
	entry, err := o.Log.Find(ctx, eventID)
	if errors.Is(err, event.ErrNotFound) {
		return o.Config.Scope.Guild, nil
	}
	if err != nil {
		return 0, err
	}
	payload, err := payloadOf(entry)
	return payload.Guild, err
}

// workers returns a test of whether a worker may be running. A store that is not shared has no roll, and
// only the worker that answers in the state folder is running.
func (o *Installation) workers(ctx context.Context) (alive func(worker string) bool, err error) {
	if shared, ok := o.Store.(lease.Store); ok {
		roll, err := shared.Roll(ctx)
		return func(worker string) bool { return lease.MayBeAlive(roll, worker) }, err
	}
	live, err := admin.Ask(ctx, o.Config.StateDir)
	if err != nil {
		running := !errors.Is(err, admin.ErrStopped) // one that answers badly or late is not gone
		return func(string) bool { return running }, nil
	}
	return func(worker string) bool { return worker == live.Run }, nil
}
