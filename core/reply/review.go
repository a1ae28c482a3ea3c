package reply

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/tool"
)

const releasedReason = "the operator allowed another try"

// ErrNothingToReview says that a reply has no part that the operator's verdict applies to.
var ErrNothingToReview = errors.New("the reply has nothing to review")

// Verdict is what the operator's decision changed.
type Verdict struct {
	Entry Entry // as it is now
	Index int   // of the part
	Was   Part
}

// Confirm records that the operator saw the unsettled part in Discord. An identical call sends any
// later parts. It returns ErrNotFound or ErrNothingToReview, the latter with the entry.
func Confirm(ctx context.Context, store Store, eventID string) (Verdict, error) {
	return ConfirmEntry(ctx, store, Ref{EventID: eventID})
}

// ConfirmEntry is [Confirm] for an entry of any key.
func ConfirmEntry(ctx context.Context, store Store, ref Ref) (Verdict, error) {
	return decide(ctx, store, ref, Part.unsettled, func(p *Part) { p.markSent(0, true) })
}

// Release allows another try at the part that is unsettled or failed. Sent parts stay, and if there
// are none the text is free again. Its errors are those of [Confirm].
//
// The operator may be wrong. So the part keeps its nonce, by which Discord catches a prompt repeat and
// a sender that is still alive records its success. The next try waits for that sender, and searches history.
func Release(ctx context.Context, store Store, eventID string) (Verdict, error) {
	return ReleaseEntry(ctx, store, Ref{EventID: eventID})
}

// ReleaseEntry is [Release] for an entry of any key. History is searched only for a reply.
func ReleaseEntry(ctx context.Context, store Store, ref Ref) (Verdict, error) {
	return decide(ctx, store, ref,
		func(p Part) bool { return p.unsettled() || p.State == Failed },
		func(p *Part) {
			if p.State != Sending {
				p.Worker, p.Deadline = "", time.Time{}
			}
			p.State, p.Reason, p.Released = Pending, releasedReason, true
		})
}

// decide changes one part. There is never a second, since a part that is not sent holds back the rest.
func decide(ctx context.Context, store Store, ref Ref, applies func(Part) bool, apply func(*Part)) (v Verdict, err error) {
	err = change(ctx, store, ref, Quota{}, func(e *Entry) error {
		if len(e.Parts) == 0 {
			return ErrNotFound
		}
		if v = (Verdict{Entry: *e, Index: slices.IndexFunc(e.Parts, applies)}); v.Index < 0 {
			return ErrNothingToReview
		}
		v.Was = e.Parts[v.Index]
		apply(&e.Parts[v.Index])
		v.Entry.Parts = slices.Clone(e.Parts)
		return nil
	})
	return v, err
}

func (e Entry) released() bool {
	part := e.next()
	return part != nil && part.State == Pending && part.Released
}

// underway reports whether the attempt at a released part may still be going on. One that ends clears its worker.
func (l *Ledger) underway(p Part) bool {
	return p.Worker != "" && (p.Worker == l.config.Worker && l.config.Clock.Now().Before(p.Deadline) || !l.abandoned(p))
}

func releasedEarly() error {
	return tool.Refuse(tool.DiscordUnavailable, "the operator has just allowed another try, and the earlier one may still arrive")
}
