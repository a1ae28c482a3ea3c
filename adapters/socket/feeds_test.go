package socket

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/core/protocol"
)

func (f *fake) Poll(_ context.Context, c protocol.Caller, p protocol.PollParams) (protocol.PollResult, error) {
	return protocol.PollResult{Events: []protocol.Envelope{{EventID: c.Grant, Name: p.Name, Timestamp: noon, Data: p.Arguments}}}, f.err
}

func (f *fake) Stream(_ context.Context, c protocol.Caller, p protocol.StreamParams, send func(protocol.Notice) error) error {
	for _, cursor := range []string{c.Principal, p.Name} {
		if err := send(protocol.Notice{Kind: protocol.HeartbeatNotice, Cursor: cursor}); err != nil {
			return err
		}
	}
	return f.err
}

func TestAPollCrossesTheSocketWhole(t *testing.T) {
	params := protocol.PollParams{Position: protocol.Position{Name: "note", Arguments: []byte(`{"n":9007199254740993}`)}}
	result := must(connect(t, &fake{}, owner).Poll(t.Context(), protocol.Caller{Dialect: protocol.SEP, Grant: "g"}, params))
	assert.Equal(t, []protocol.Envelope{{EventID: "g", Name: "note", Timestamp: noon, Data: params.Arguments}}, result.Events)
}

func TestAStreamEndsWithItsRefusalOrAsUnavailable(t *testing.T) {
	for end, want := range map[error]protocol.Kind{protocol.Forbidden.Errorf("no"): protocol.Forbidden, context.Canceled: protocol.Unavailable} {
		client := connect(t, &fake{end}, owner)
		for _, feeds := range []protocol.Feeds{client, client.Trusted()} {
			var cursors []string
			err := feeds.Stream(t.Context(), caller, protocol.StreamParams{Position: protocol.Position{Name: "note"}}, func(n protocol.Notice) error {
				cursors = append(cursors, n.Cursor)
				return nil
			})
			assert.ErrorIs(t, err, want)
			assert.Equal(t, []string{owner, "note"}, cursors)
		}
	}
}
