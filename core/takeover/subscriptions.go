package takeover

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// longestLife is how long a subscription lasts without a refresh.
const longestLife = 24 * time.Hour

// leftBehind is a subscription that its subscriber has not ended, and that does not go on.
type leftBehind struct{ id, reason string }

// takeSubscriptions refuses settings that fit nothing: they are more likely a slip than a decision,
// and a takeover is not repeated.
func (p *plan) takeSubscriptions(rows []Subscription) error {
	var misfit string
	for _, row := range rows {
		row.Name = cmp.Or(row.Name, tool.DMEvent)
		if row.Owner != p.Owner {
			p.foreign[row.ID] = true
		}
		switch reason := p.misfit(row); {
		case row.Name != tool.DMEvent && row.Name != tool.MentionEvent, !slices.Contains([]string{"active", "expired", "stopped", "gone"}, row.State):
			return fmt.Errorf("%w: subscription %.80q has an unknown state or event name", ErrDamaged, row.ID)
		case row.State != "active":
		case !p.Now.Before(row.Expires):
			p.left = append(p.left, leftBehind{row.ID, "it has expired; its client must subscribe again"})
		case reason != "":
			p.left, misfit = append(p.left, leftBehind{row.ID, reason}), reason
		default:
			sub, err := p.revive(row)
			if err != nil {
				return fmt.Errorf("%w: subscription %.80q: %w", ErrDamaged, row.ID, err)
			}
			p.live = append(p.live, sub)
		}
	}
	if len(rows) > 0 && len(p.foreign) == len(rows) {
		misfit = p.misfit(rows[len(rows)-1])
	}
	if len(p.live) == 0 && misfit != "" {
		return fmt.Errorf("%w: %s", ErrForeign, misfit)
	}
	return nil
}

// misfit names the setting that does not cover a subscription, if there is one.
func (p *plan) misfit(row Subscription) string {
	switch {
	case row.Owner != p.Owner:
		return fmt.Sprintf("its MCP_EVENTS_OWNER was %.80q", row.Owner)
	case row.Name == tool.DMEvent && row.Author != p.Scope.Author.String():
		return fmt.Sprintf("its MCP_EVENTS_AUTHOR_ID was %.20q", row.Author)
	case row.Name == tool.MentionEvent && (p.Scope.Guild == 0 || row.Guild != p.Scope.Guild.String()):
		return fmt.Sprintf("its MCP_EVENTS_GUILD_ID was %.20q", row.Guild)
	}
	return ""
}

func (p *plan) revive(row Subscription) (sub subscription.Subscription, err error) {
	selection, err := p.Scope.Catalog(p.Owner, []protocol.Definition{{Name: row.Name}}).Select(p.Owner, row.Name, nil)
	if err != nil {
		return sub, err
	}
	if _, err := callback.ParseURL(row.URL, true); err != nil { // about loopback the sender's guard decides
		return sub, err
	}
	sub = subscription.Subscription{
		ID: row.ID, Owner: row.Owner, Name: row.Name, Arguments: selection.Arguments, URL: row.URL,
		State: subscription.Active, Dialect: protocol.Draft, Expires: row.Expires, Salt: random.Text(p.Random),
	}
	// Its last refresh was no earlier than this.
	if sub.Began = row.Expires.Add(-longestLife); sub.Began.After(p.Now) {
		sub.Began = p.Now.Add(-longestLife)
	}
	// In another spelling, the same secret would look new at the next refresh.
	sub.Secret, err = signature.ParseSecret(string(row.Secret))
	if err == nil && row.OldSecret != "" && p.Now.Before(row.OldSecretUntil) {
		sub.OldSecret, err = signature.ParseSecret(string(row.OldSecret))
		sub.OldSecretUntil = row.OldSecretUntil
	}
	return sub, err
}

// placeSubscriptions starts each just before the first event that it is owed. One that has missed an
// earlier event is owed a gap.
func (p *plan) placeSubscriptions() {
	for i := range p.live {
		sub := &p.live[i]
		var start event.Point
		missed := false
		for _, e := range p.events {
			row := e.deliveries[sub.ID]
			if e.fate == owed && row.waiting() {
				break
			}
			start, missed = e.Point, missed || row.abandoned()
		}
		if sub.Start, sub.Progress.Done = start.Position, start; missed {
			sub.Progress.Lost = start
		}
	}
}

// placeMarks lets backfill begin where discord-mcp was last known to be recording: at its newest message
// of the type, or at the last refresh. It may have delivered and forgotten what is older. Of a type
// without a subscriber it recorded nothing, so nothing is missing.
func (p *plan) placeMarks() {
	last := map[string]message.ID{}
	for _, sub := range p.live {
		last[sub.Name] = max(last[sub.Name], message.IDBefore(sub.Began))
	}
	note := func(eventID string) {
		if name, id, _ := inbox.ParseEventID(eventID); last[name] != 0 {
			last[name] = max(last[name], id)
		}
	}
	for _, e := range p.events {
		note(e.ID)
	}
	for _, entry := range p.replies {
		note(entry.EventID)
	}
	for name, id := range last {
		p.marks = append(p.marks, transfer.Mark{Scope: backfill.ScopeOf(p.Scope, name), Mark: backfill.Mark{Last: id, Confirmed: id.Time()}})
	}
}
