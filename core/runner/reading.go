package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	oldAfter = 10 * time.Minute
	freshFor = 100 * time.Millisecond // a message that waits longer is read again
)

// reading is a message as it stands when its turn comes.
type reading struct {
	entry
	inbox.Payload
	name     string
	quoted   *tool.Quote
	answered bool
	gone     bool // from Discord, the server or the journal
}

// read asks the server about an item. An error means that ctx has ended.
func (r *runner) read(ctx context.Context, e entry) (reading, error) {
	item, found, err := r.Journal.Item(e.position)
	if err != nil {
		r.unreadable(err)
		return reading{}, err
	}
	m := reading{entry: e, name: item.Name}
	if !found || json.Unmarshal(item.Data, &m.Payload) != nil {
		return reading{entry: e, gone: true}, nil
	}
	m.eventID = item.EventID
	if r.knowsAll(m) {
		return m, nil
	}
	now, err := persist(ctx, r, fmt.Sprintf("read %q", m.eventID), func(ctx context.Context) (tool.Conversation, error) {
		return r.Tools.Context(ctx, tool.ContextRequest{EventID: m.eventID, Limit: new(1.0)})
	})
	switch {
	case errors.Is(err, tool.EventNotFound): // it may have been answered long ago, and can take no reply now
		m.gone = true
		return m, nil
	case refused(err):
		r.doWithout("reading messages again", err)
		return m, nil
	case err != nil:
		return m, err
	}
	m.answered = now.Answered != nil && *now.Answered
	if !r.Chat {
		return m, nil
	}
	m.gone = now.EventMessage.Deleted
	if current := now.EventMessage.Message; current != nil {
		m.quoted = current.Quoted
		if current.Edited { // an unedited one may be shown blank, without Message Content
			m.Text, m.Extras, m.AttachmentCount = current.Text, current.Extras, len(tool.Files(current.Extras))
			m.MentionedBot = cmp.Or(current.MentionedBot, m.MentionedBot)
		}
	}
	return m, nil
}

// knowsAll reports whether the server could add nothing to an event, which saves a request to Discord.
func (r *runner) knowsAll(m reading) bool {
	mayQuote := m.Reference != nil || m.name != tool.DMEvent // in a thread, what it began from
	return !m.late && r.Clock.Now().Sub(m.arrived) < freshFor && (!r.Chat || !mayQuote)
}

func (r *runner) readAll(ctx context.Context, entries []entry) ([]reading, error) {
	messages := make([]reading, len(entries))
	for i, e := range entries {
		var err error
		if messages[i], err = r.read(ctx, e); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

func (r *runner) age(m reading) time.Duration {
	if m.Timestamp.IsZero() {
		return 0
	}
	return r.Clock.Now().Sub(m.Timestamp.Time)
}

// sift returns the messages of a batch that are still to be run. later is what waits behind the batch.
//
// Only the last message of a turn gets a reply. So if the journal is an older copy, the others look unanswered, and
// would run again. They are known by being old, and followed by one that is answered.
func (r *runner) sift(ctx context.Context, batch []reading, later []entry) ([]reading, error) {
	overtaken := false
	last := batch[len(batch)-1]
	if !last.answered && slices.ContainsFunc(batch, func(m reading) bool { return !m.answered && r.age(m) > oldAfter }) {
		for i := 0; i < len(later) && !overtaken; i++ {
			m, err := r.read(ctx, later[i])
			if err != nil {
				return nil, err
			}
			overtaken = m.answered
		}
	}
	var kept []reading
	for _, m := range slices.Backward(batch) {
		switch overtaken = overtaken || m.answered; {
		case m.answered:
			r.Log.Printf("no reply to %q: it is already answered", m.eventID)
		case m.gone:
			r.Log.Printf("no reply to %q: it was deleted, or the server no longer has it", m.eventID)
		case overtaken && r.age(m) > oldAfter:
			r.Log.Printf("no reply to %q: it is old, and a later message is already answered", m.eventID)
		default:
			kept = append(kept, m)
		}
	}
	slices.Reverse(kept)
	return kept, nil
}
