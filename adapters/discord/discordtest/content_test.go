package discordtest_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	dt "github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

const contentIntent = 1 << 15

type members = map[string]json.RawMessage

type attachment struct {
	Filename, Title, URL string
	ContentType          string `json:"content_type"`
	Size                 int64
}

func (s sim) members(m dt.Message) (all members) {
	s.do(s.request(http.MethodGet, "/channels/"+m.ChannelID+"/messages/"+m.ID, ""), &all)
	return all
}

func (s sim) attachment(m dt.Message) attachment {
	var all []attachment
	require.NoError(s.t, json.Unmarshal(s.members(m)["attachments"], &all))
	require.Len(s.t, all, 1)
	return all[0]
}

func (s sim) upload(f dt.File) attachment { return s.attachment(s.Post(dt.Post{Files: []dt.File{f}})) }

func (s sim) open(url, byteRange string) *http.Response {
	r, err := http.NewRequestWithContext(s.ctx, http.MethodGet, url, nil)
	require.NoError(s.t, err)
	r.Header.Set("Range", byteRange)
	response, err := s.client.Do(r)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	return response
}

func (s sim) read(r io.Reader) string {
	data, err := io.ReadAll(r)
	require.NoError(s.t, err)
	return string(data)
}

func TestAFileIsServedUntilItsURLExpiresOrItsMessageGoes(t *testing.T) {
	var ahead atomic.Int64
	s := start(t, dt.Options{Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }})
	m := s.Post(dt.Post{Files: []dt.File{{Name: "año 1.txt", Data: []byte("0123456789")}}})
	file := s.attachment(m)
	assert.Equal(t, attachment{"ao_1.txt", "año 1", file.URL, "text/plain; charset=utf-8", 10}, file)
	assert.Equal(t, "234", s.read(s.open(file.URL, "bytes=2-4").Body))
	assert.Equal(t, "bytes=2-4", s.Downloads()[0].Header.Get("Range"))
	s.IgnoreRange(true)
	assert.Equal(t, "0123456789", s.read(s.open(file.URL, "bytes=2-4").Body))
	assert.Equal(t, 404, s.open(strings.Replace(file.URL, "ex=", "ex=1", 1), "").StatusCode)

	ahead.Store(int64(24 * time.Hour))
	assert.Equal(t, 404, s.open(file.URL, "").StatusCode)
	fresh := s.attachment(m).URL
	assert.Equal(t, 200, s.open(fresh, "").StatusCode)
	s.DeleteMessage(m.ID)
	assert.Equal(t, 404, s.open(fresh, "").StatusCode)
	assert.JSONEq(t, "10008", string(s.members(m)["code"]))
}

func TestAGeneratedFileIsReadAtAnyOffset(t *testing.T) {
	s := start(t, dt.Options{})
	file := s.upload(dt.File{Size: 500 << 20})
	assert.Empty(t, file.ContentType)
	want := s.read(io.NewSectionReader(dt.Generated(file.Size), file.Size-64, 64))
	assert.Equal(t, want, s.read(s.open(file.URL, "bytes=-64").Body))
	assert.NotEqual(t, want, s.read(s.open(file.URL, "bytes=0-63").Body))
}

func TestDownloadsGoWrongAsTold(t *testing.T) {
	s := start(t, dt.Options{})
	url := s.upload(dt.Paste("0123456789")).URL
	failing := func(fault dt.DownloadFault) *http.Response {
		s.FailDownload(1, fault)
		return s.open(url, "")
	}
	assert.Equal(t, 404, failing(dt.DownloadFault{Expired: true}).StatusCode)
	assert.Equal(t, "0123456", s.read(failing(dt.DownloadFault{Extra: -3}).Body))
	long := failing(dt.DownloadFault{Extra: 3, Chunked: true})
	assert.EqualValues(t, -1, long.ContentLength)
	assert.Len(t, s.read(long.Body), 13)
	assert.Equal(t, "0123", s.read(io.LimitReader(failing(dt.DownloadFault{Stall: true, StallAfter: 4}).Body, 4)))

	moved := failing(dt.DownloadFault{Redirect: true}).Header.Get("Location")
	for _, other := range []string{moved, s.upload(dt.File{Data: []byte("0123456789"), Elsewhere: true}).URL} {
		assert.NotContains(t, other, strings.TrimSuffix(s.URL, "api"))
		assert.Equal(t, "0123456789", s.read(s.open(other, "").Body))
		all := s.Downloads()
		assert.True(t, all[len(all)-1].Elsewhere)
	}
}

func TestTheSwitchDecidesWhatIsBlank(t *testing.T) {
	s := start(t, dt.Options{})
	m := s.Post(dt.Post{
		ChannelID: s.ChannelID, Text: "<@&" + s.BotRoleID + "> word", Files: []dt.File{{Name: "word"}},
		Embeds: []dt.Embed{{Title: "word"}}, Poll: &dt.Poll{Question: "word"}, TextComponents: []string{"word"},
	})
	assert.Equal(t, 4014, s.identify(s.Token, allIntents|contentIntent).closeCode())
	for _, on := range []bool{false, true} {
		s.SetMessageContent(on)
		var application struct{ Flags int }
		s.do(s.request(http.MethodGet, "/applications/@me", ""), &application)
		assert.Equal(t, on, application.Flags&(1<<18|1<<19) != 0)
		for _, name := range []string{"content", "attachments", "embeds", "poll", "components"} {
			assert.Equal(t, on, strings.Contains(string(s.members(m)[name]), "word"), name)
		}
	}
	with, without := s.connect(allIntents|contentIntent), s.connect(allIntents)
	s.Redispatch(m.ID)
	assert.Equal(t, m.Text, with.event("MESSAGE_CREATE").Content)
	assert.Empty(t, without.event("MESSAGE_CREATE").Content)
}

func TestOnlyAnEditIsDatedAndAnUpdateCanBePartial(t *testing.T) {
	s := start(t, dt.Options{})
	m := s.Post(dt.Post{ChannelID: s.ChannelID, Text: "forgot"})
	l := s.connect(allIntents)
	update := func() (all members) {
		p := l.next()
		require.Equal(t, "MESSAGE_UPDATE", p.T)
		require.NoError(t, json.Unmarshal(p.D, &all))
		return all
	}
	s.PinMessage(m.ID)
	assert.JSONEq(t, "null", string(update()["edited_timestamp"]))
	s.EditMessage(m.ID, "<@"+s.BotID+">")
	edit := update()
	assert.NotEqual(t, "null", string(edit["edited_timestamp"]))
	assert.Contains(t, string(edit["mentions"]), s.BotID)
	s.PartialUpdates(true)
	s.PreviewLink(m.ID, dt.Embed{Title: "page"})
	assert.ElementsMatch(t, []string{"id", "channel_id", "guild_id", "embeds"}, slices.Collect(maps.Keys(update())))
}

func TestAQuoteIsPresentNullOrAbsent(t *testing.T) {
	s := start(t, dt.Options{MessageContent: true})
	origin := s.Post(dt.Post{ChannelID: s.ChannelID, Text: "origin"})
	require.Equal(t, origin.ID, s.AddThread(dt.Thread{From: origin.ID}))
	starter := s.history(origin.ID, "")[0]
	assert.Equal(t, []any{21, "", "origin"}, []any{starter.Type, starter.Content, starter.Referenced.Content})

	reply := dt.Post{ChannelID: s.ChannelID, ReplyTo: origin.ID}
	s.DeleteMessage(origin.ID)
	assert.JSONEq(t, "null", string(s.members(s.Post(reply))["referenced_message"]))
	reply.OmitReferenced, reply.Members = true, map[string]string{"embeds": "7", "flags": ""}
	odd := s.members(s.Post(reply))
	assert.NotContains(t, odd, "referenced_message")
	assert.NotContains(t, odd, "flags")
	assert.JSONEq(t, "7", string(odd["embeds"]))
}
