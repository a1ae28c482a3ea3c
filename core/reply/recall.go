package reply

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	recallBudget = time.Minute // for reading the history after one question
	recallSlack  = time.Minute // for a reply that was on its way, and for the error of the clock
	maxRecalled  = 256         // conversations
)

// Recall tells one reader which questions are answered, even if a restored store has forgotten the answer.
// Questions in one conversation share their reads of history. It is not safe for concurrent use.
type Recall struct {
	ledger *Ledger
	doubt  *moment // the ledger's when the walks began
	walks  map[message.ID]*walk
}

// walk is what a stretch of one conversation's history has shown.
type walk struct {
	from, through message.ID
	answered      map[message.ID]bool
	ended         bool
}

// Recall returns a Recall that has read no history yet.
func (l *Ledger) Recall() *Recall { return &Recall{ledger: l, walks: map[message.ID]*walk{}} }

// Answered reports whether the ledger holds an attempt at a reply, or Discord shows one that the store may
// have forgotten. If Discord refuses its history, or fails for a minute, the ledger alone decides: to
// offer a question twice is better than never, and Reply searches again before it sends.
func (r *Recall) Answered(ctx context.Context, q Question) (bool, error) {
	config, doubt := r.ledger.config, r.ledger.doubted.Load()
	attempted, err := r.ledger.Attempted(ctx, q.EventID)
	if attempted || err != nil || config.History == nil || !r.ledger.mayHaveForgotten(q.Message) {
		return attempted, err
	}
	if doubt != r.doubt || len(r.walks) >= maxRecalled {
		r.doubt = doubt
		clear(r.walks)
	}
	w := r.walks[q.Channel]
	if w == nil || q.Message < w.from || q.Message > w.through && !w.ended {
		w = &walk{from: q.Message, through: q.Message, answered: map[message.ID]bool{}}
		r.walks[q.Channel] = w
	}
	if w.answered[q.Message] || w.ended {
		return w.answered[q.Message], nil
	}
	if err := r.extend(ctx, w, q); ctx.Err() != nil {
		return false, ctx.Err()
	} else if err != nil {
		w.ended = true
		config.Logger.Warn("cannot check history for forgotten replies", "channel", q.Channel, "error", err)
	}
	if w.answered[q.Message] {
		return true, nil
	}
	return r.ledger.Attempted(ctx, q.EventID) // a reply may have begun while history was read
}

// extend reads on until it finds the question's answer, or has passed all that the store may have forgotten.
func (r *Recall) extend(ctx context.Context, w *walk, q Question) error {
	config := r.ledger.config
	ctx, cancel := clock.WithTimeout(ctx, config.Clock, recallBudget)
	defer cancel()
	for failures := 0; !w.answered[q.Message] && !w.ended; {
		page, err := config.History.After(ctx, q.Channel, w.through)
		if err != nil {
			failures++
			fault := message.FaultOf(err)
			if fault.Kind == message.Refused || clock.Sleep(ctx, config.Clock, max(fault.Wait, retry.Backoff(failures))) != nil {
				return err
			}
			continue
		}
		for _, m := range page {
			w.through = m.ID
			if m.Author.ID == config.Bot && m.Reference != nil {
				w.answered[m.Reference.Message] = true
			}
		}
		w.ended = len(page) < message.PageSize || w.through.Time().After(r.ledger.SureSince().Add(recallSlack))
	}
	return nil
}
