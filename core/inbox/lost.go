package inbox

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/message"
)

const maxStretches = 4096 // beyond it the oldest is forgotten

// stretch is the part of a conversation that a gap has reported as lost.
type stretch struct {
	channel message.ID
	through message.ID
	newest  message.ID // of the conversation's events since the report
}

// WriteOff says that a gap has reported a conversation's messages as lost, up to and including an id.
// One of them may still come, as when the gateway resumes. It is then recorded only if that keeps the
// conversation in order.
func (in *Inbox) WriteOff(ctx context.Context, channel, through message.ID) error {
	if err := wake.Take(ctx, in.turn); err != nil {
		return err
	}
	defer func() { <-in.turn }()
	s, known := in.lost[channel]
	if !known && len(in.lost) >= maxStretches {
		byAge := func(a, b stretch) int { return cmp.Compare(a.through, b.through) }
		delete(in.lost, slices.MinFunc(slices.Collect(maps.Values(in.lost)), byAge).channel)
	}
	in.lost[channel] = stretch{channel, max(s.through, through), s.newest}
	return nil
}

// keepOrder leaves out the messages that were written off and have been overtaken since. The caller has the turn.
func (in *Inbox) keepOrder(ctx context.Context, candidates []candidate) ([]candidate, error) {
	kept := candidates[:0]
	for _, c := range candidates {
		s, known := in.lost[c.Channel]
		if at := c.moment(); at <= s.through && at < s.newest {
			repeat, err := in.holds(ctx, c.event.ID)
			if err != nil {
				return nil, err
			}
			if !repeat {
				in.refuse(c.Message, Overtaken)
			}
			continue
		}
		if known {
			s.newest = max(s.newest, c.ID)
			in.lost[c.Channel] = s
		}
		kept = append(kept, c)
	}
	return kept, nil
}
