//go:build unix

package operator

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// These keep a status quick however much is stored.
const (
	maxRecent = 100
	// maxSuspects is below report.MaxStretches, so that a search stops before what the trail has forgotten.
	maxSuspects = 1000
)

// Failure is a reply that Discord refused.
type Failure struct {
	EventID string `json:"eventId"`
	Reason  string `json:"reason"`
}

// Handover is an event that a reader by poll, stream or channel was given.
type Handover struct {
	EventID string     `json:"eventId"`
	TakenBy []feed.Way `json:"taken_by"`
}

// findLosses counts the gaps, the failed replies and the events that no agent has got or will get. It reads
// the recent entries, and of the older ones only those that the trail gives cause to suspect.
func (o *Installation) findLosses(ctx context.Context, s *Status, known records, log event.Bounds) error {
	head := log.Head.Position
	recent, _ := report.Positions{{1, head}}.Latest(maxRecent, log)
	untaken, moreUntaken := known.trail.Taken.Missing(head).Latest(maxSuspects, log)
	refused, moreRefused := known.trail.Failed.Latest(maxSuspects, log)

	var undelivered []string
	var unanswered []Handover
	var failed []Failure
	for entry, err := range o.entriesAt(ctx, slices.Concat(recent, untaken, refused)) {
		if err != nil {
			return err
		}
		e, err := o.describeEvent(ctx, entry, known, false)
		if err != nil {
			return err
		}
		isRecent := recent.Has(entry.Position)
		if isRecent {
			s.Recent++
		}
		switch {
		case e.Reply != nil && e.Reply.State == reply.Failed:
			i := slices.IndexFunc(e.Reply.Parts, func(p Part) bool { return p.State == reply.Failed })
			failed = append(failed, Failure{e.ID, e.Reply.Parts[i].Reason})
		case e.Gap || e.Reply != nil || !e.Authorized:
		case !e.Taken && !slices.ContainsFunc(e.Deliveries, Delivery.accountedFor):
			undelivered = append(undelivered, e.ID)
		case isRecent && len(e.Feeds()) > 0:
			unanswered = append(unanswered, Handover{e.ID, e.Feeds()})
		}
	}
	s.Gaps = int(head-log.Floor.Position) - log.Events
	s.Undelivered, s.Unanswered, s.Failed = tally(undelivered), tally(unanswered), tally(failed)
	s.Undelivered.More, s.Failed.More = moreUntaken, moreRefused
	return nil
}

// accountedFor reports whether a status tells of the delivery elsewhere: as lag, or as a give-up.
func (d Delivery) accountedFor() bool {
	return d.Outcome == subscription.Pending || d.Outcome == subscription.GivenUp
}

// entriesAt yields the entries in the stretches, which may overlap, once each and in order.
func (o *Installation) entriesAt(ctx context.Context, stretches []report.Stretch) iter.Seq2[event.Entry, error] {
	slices.SortFunc(stretches, func(a, b report.Stretch) int { return cmp.Compare(a[0], b[0]) })
	return func(yield func(event.Entry, error) bool) {
		var done event.Position
		for _, stretch := range stretches {
			after, last := max(done, stretch[0]-1), stretch[1]
			if last <= after {
				continue
			}
			_, entries, err := o.Store.Read(ctx, after, int(last-after))
			if err != nil {
				yield(event.Entry{}, err)
				return
			}
			for _, entry := range entries {
				if entry.Position <= last && !yield(entry, nil) { // after a cleanup, a read begins later than asked
					return
				}
			}
			done = last
		}
	}
}
