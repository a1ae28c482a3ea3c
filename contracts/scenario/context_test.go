package scenario

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

const askedID = 500

// deskReader is a desk with one event, and a Discord in which every message that is fetched has a file.
type deskReader struct {
	*testing.T
	message.History
	desk    inbox.Desk
	eventID string

	page      []message.Message
	fetched   []message.Reference
	fault     error // of every fetch
	hangs     bool  // every download does
	downloads int
}

func runDeskReader(t *testing.T, story func(r *deskReader)) {
	synctest.Test(t, func(t *testing.T) {
		log, err := event.Open(t.Context(), event.Config{Store: memstore.New(), Clock: clock.System{}, Random: rand.Reader, Capacity: 10})
		require.NoError(t, err)
		e, _, err := scope.Inherit(inbox.Payload{
			Message: askedID, Channel: channelID, Guild: guildID, MentionedBot: botID, Author: authorID, Timestamp: protocol.Time{Time: time.Now()},
		})
		require.NoError(t, err)
		_, err = log.AppendAll(t.Context(), []event.Event{e})
		require.NoError(t, err)
		r := &deskReader{T: t, eventID: e.ID}
		r.desk = inbox.Desk{Scope: scope, Log: log, History: r, Fetcher: r, Downloader: r}
		story(r)
	})
}

func (r *deskReader) Latest(context.Context, message.ID, int) ([]message.Message, error) {
	return r.page, nil
}

func (r *deskReader) Message(_ context.Context, channel, id message.ID) (message.Message, error) {
	r.fetched = append(r.fetched, message.Reference{Message: id, Channel: channel})
	files := []message.Attachment{{ID: 7, Size: 2, URL: "signed"}}
	return message.Message{ID: id, Channel: channel, Text: "fetched", Extras: &message.Extras{Files: files}}, r.fault
}

func (r *deskReader) Download(ctx context.Context, _ message.Attachment, _, _ int64) (io.ReadCloser, error) {
	if r.downloads++; r.hangs {
		<-ctx.Done()
	}
	return io.NopCloser(strings.NewReader("hi")), ctx.Err()
}

func (r *deskReader) context() tool.Conversation {
	conversation, err := r.desk.Context(r.Context(), tool.ContextRequest{EventID: r.eventID})
	require.NoError(r, err)
	return conversation
}

func pointing(kind message.Type, id, to, channel message.ID) message.Message {
	return message.Message{ID: id, Type: kind, Reference: &message.Reference{Message: to, Channel: channel}}
}

func TestAContextFetchesOnlyWhatItLacksAndOnlyAFewTimes(t *testing.T) {
	runDeskReader(t, func(r *deskReader) {
		sent, gone := pointing(message.Reply, 502, 1, channelID), pointing(message.Reply, 501, 2, channelID)
		sent.Quoted, gone.QuotedGone = &message.Message{ID: 1, Text: "sent along"}, true
		r.page = []message.Message{pointing(message.Reply, 503, askedID, channelID), sent, gone, {ID: askedID, Text: "asked"}}
		got := r.context()
		assert.Equal(r, []string{"asked", "sent along"}, []string{got.Messages[0].Quoted.Text, got.Messages[1].Quoted.Text})
		assert.Nil(r, got.Messages[2].Quoted)
		assert.Equal(r, "asked", got.EventMessage.Message.Text)
		assert.Empty(r, r.fetched)

		r.page = nil
		for i := range message.ID(19) {
			r.page = append(r.page, pointing(message.Reply, 600-i, 100+i/2, channelID))
		}
		got = r.context()
		assert.Len(r, r.fetched, 6)
		assert.Equal(r, []message.Attachment{{ID: 7, Size: 2}}, got.EventMessage.Message.Files, "without its URL")
		assert.NotNil(r, got.Messages[9].Quoted)
		assert.Nil(r, got.Messages[10].Quoted)
	})
}

func TestAContextLeavesItsConversationOnlyForTheStartOfItsThread(t *testing.T) {
	runDeskReader(t, func(r *deskReader) {
		crosspost := pointing(message.Default, 503, 1, 99)
		crosspost.Quoted = &message.Message{Text: "of another guild"}
		r.page = []message.Message{
			crosspost, pointing(message.Reply, 502, 2, 99), pointing(message.ThreadStarter, 501, 3, 99),
			{ID: askedID}, pointing(message.ThreadStarter, 51, channelID, 49),
		}
		got := r.context()
		assert.Equal(r, []message.Reference{{Message: channelID, Channel: 49}}, r.fetched)
		for i, m := range got.Messages {
			assert.Equal(r, i == 4, m.Quoted != nil, i)
		}
		assert.Equal(r, got.Messages[4].Quoted, got.EventMessage.Message.Quoted)
	})
}

func TestOnlyADeletedEventMessageIsNull(t *testing.T) {
	runDeskReader(t, func(r *deskReader) {
		written := func() string {
			text, err := json.Marshal(r.context())
			require.NoError(r, err)
			return string(text)
		}
		r.fault = &message.Fault{Kind: message.Refused, Status: 404, Code: 10008}
		assert.Contains(r, written(), `"event_message":null`)
		for _, r.fault = range []error{&message.Fault{Status: 500}, &message.Fault{Kind: message.Refused, Status: 403, Code: 50001}} {
			assert.NotContains(r, written(), "event_message")
		}
		r.desk.Fetcher = nil
		assert.NotContains(r, written(), "event_message")
	})
}

func TestADownloadThatNeverEndsIsRefusedInTime(t *testing.T) {
	runDeskReader(t, func(r *deskReader) {
		request := tool.AttachmentRequest{EventID: r.eventID, AttachmentID: " 7 "}
		piece, err := r.desk.Attachment(r.Context(), request)
		require.NoError(r, err)
		assert.Equal(r, "hi", string(piece.Data))
		assert.Equal(r, 1, r.downloads)

		r.hangs = true
		began := time.Now()
		_, err = r.desk.Attachment(r.Context(), request)
		assert.ErrorIs(r, err, tool.DiscordUnavailable)
		assert.Equal(r, 35*time.Second, time.Since(began))
	})
}
