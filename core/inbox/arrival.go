package inbox

import (
	"context"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
)

// Arrival is a message on its way to the inbox, as it was written or after an edit.
type Arrival struct {
	message.Message
	// Edit says that an edit brings it. Whoever offers one has checked how recent it is.
	Edit bool
	// Partial says that the edit told only ID, Channel, Edited, and perhaps Place and Mentions (nil if not).
	Partial bool
	// Late says that the edit is too old to make an event, but may be news. If it would have made one, that is a gap.
	Late bool
}

func asWritten(messages []message.Message) []Arrival {
	arrivals := make([]Arrival, len(messages))
	for i, m := range messages {
		arrivals[i].Message = m
	}
	return arrivals
}

// moment returns when the message came to count, as an id.
func (a Arrival) moment() message.ID {
	if a.Edit {
		return max(a.ID, message.IDBefore(a.Edited))
	}
	return a.ID
}

// JudgeArrival is Judge for a message that may be an edit. Without [feature.Followups] no edit counts.
func (s Scope) JudgeArrival(a Arrival) Reason { return s.judgeArrival(a, findings{}).reason }

func (s Scope) judgeArrival(a Arrival, found findings) verdict {
	switch {
	case (a.Edit || a.Partial) && !s.Features.Has(feature.Followups):
		return verdict{reason: NotMentioned}
	case !a.Partial:
		return s.judge(a.Message, found)
	case found.fetched: // and still partial, so it has been deleted
		return verdict{reason: NotMentioned}
	case a.Place.Kind == 0:
		return verdict{reason: UnknownPlace, open: whatPlace}
	case a.Place.Kind == message.Group:
		return verdict{reason: GroupDM}
	case a.Place.Kind == message.InGuild && (s.Guild == 0 || a.Place.Guild != s.Guild):
		return verdict{reason: OtherGuild}
	}
	return verdict{reason: Undecided, open: whatText}
}

// closedToEdits reports whether a message is an event already, or was refused for something that no wording mends.
func (in *Inbox) closedToEdits(ctx context.Context, id message.ID) (bool, error) {
	if in.refusals.of(id).outlastsEdits() {
		return true, nil
	}
	for _, eventID := range EventIDs(id) {
		if held, err := in.holds(ctx, eventID); err != nil || held {
			return held, err
		}
	}
	return false, nil
}

// reportLate leaves out the candidates that late edits have brought, and records a gap for each.
func (in *Inbox) reportLate(ctx context.Context, candidates []candidate) ([]candidate, error) {
	kept := candidates[:0]
	for _, c := range candidates {
		if !c.Late {
			kept = append(kept, c)
			continue
		}
		if err := in.reportLost(ctx, c, "an edit came too late to count"); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// reportTooOld records a gap for each live edit that the age floor has refused. A new message needs none
// here, since the next pass reads it and reports it.
func (in *Inbox) reportTooOld(ctx context.Context, candidates []candidate, outcomes []event.Outcome) error {
	for i, outcome := range outcomes {
		if c := candidates[i]; outcome == event.TooOld && c.Edit {
			if err := in.reportLost(ctx, c, "an edited message is older than events that cleanup has removed"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *Inbox) reportLost(ctx context.Context, c candidate, why string) error {
	if err := in.Gap(ctx, c.event.Name); err != nil {
		return err
	}
	in.config.Logger.Warn("gap recorded", "message", c.ID, "channel", c.Channel, "reason", why)
	return nil
}
