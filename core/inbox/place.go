package inbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const placeAttempts = 7 // about 13 s

// place asks Discord where a message was written. If Discord cannot say, the place stays unknown;
// the message may have been an event, so subscribers get a gap.
func (in *Inbox) place(ctx context.Context, m message.Message) (message.Place, error) {
	if err := (need.Fields{"Locator": in.config.Locator != nil}).Check("inbox.Config"); err != nil {
		return message.Place{}, err
	}
	for n := 1; ; n++ {
		place, err := in.config.Locator.Place(ctx, m.Channel)
		if err == nil {
			return place, nil
		}
		if fault := message.FaultOf(err); fault.Kind == message.Refused || n == placeAttempts {
			in.config.Logger.Warn("cannot tell where a message was written", "message", m.ID, "channel", m.Channel, "error", err)
			return message.Place{}, in.gapFor(ctx, m)
		}
		if err := clock.Sleep(ctx, in.config.Clock, retry.Backoff(n)); err != nil {
			return message.Place{}, fmt.Errorf("find where a message was written: %w", err)
		}
	}
}

func (in *Inbox) gapFor(ctx context.Context, m message.Message) (err error) {
	scope := in.config.Scope
	if scope.judgeDM(m) == "" {
		err = in.config.Log.AppendGap(ctx, tool.DMEvent)
	}
	if scope.Guild != 0 && scope.judgeMention(m) == "" {
		err = errors.Join(err, in.config.Log.AppendGap(ctx, tool.MentionEvent))
	}
	return err
}
