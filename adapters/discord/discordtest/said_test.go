package discordtest_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// sendFiles sends files of these sizes.
func (s sim) sendFiles(channelID, payload string, sizes ...int) (o object) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	require.NoError(s.t, form.WriteField("payload_json", payload))
	for i, size := range sizes {
		part, err := form.CreateFormFile(fmt.Sprintf("files[%d]", i), "file.bin")
		require.NoError(s.t, err)
		_, err = io.Copy(part, discordtest.Generated(int64(size)))
		require.NoError(s.t, err)
	}
	require.NoError(s.t, form.Close())
	r := s.sendRequest(channelID, body.String())
	r.Header.Set("Content-Type", form.FormDataContentType())
	s.do(r, &o)
	return o
}

// code makes a request, and returns Discord's error code or 0.
func (s sim) code(method, path, body string) int {
	var o object
	status := s.do(s.request(method, path, body), &o)
	require.Equal(s.t, status >= 400, o.Code != 0, "status %d", status)
	return o.Code
}

func pathOf(channelID, messageID string) string {
	return "/channels/" + channelID + "/messages/" + messageID
}

func row(labels ...string) string {
	var buttons []string
	for _, label := range labels {
		buttons = append(buttons, fmt.Sprintf(`{"type":2,"style":1,"label":%q,"custom_id":"id-%s"}`, label, label))
	}
	return `{"content":"which?","components":[{"type":1,"components":[` + strings.Join(buttons, ",") + `]}]}`
}

func TestUploadsKeepTheirLimits(t *testing.T) {
	s := start(t, discordtest.Options{})
	const named, mib = `{"nonce":"n","enforce_nonce":true,"attachments":[{"id":0,"filename":"a.txt"}]}`, 1 << 20
	sent := s.sendFiles(s.ChannelID, named, 10*mib, 3)
	files := s.Show(sent.ID).Files
	require.Len(t, files, 2)
	assert.Equal(t, []any{"a.txt", 10 * mib, "file.bin"}, []any{files[0].Name, len(files[0].Data), files[1].Name})
	assert.Equal(t, sent.ID, s.sendFiles(s.ChannelID, named, 1).ID)

	assert.Equal(t, 50045, s.sendFiles(s.ChannelID, "{}", 10*mib+1).Code)
	assert.Equal(t, 40005, s.sendFiles(s.ChannelID, "{}", 10*mib, 10*mib, 5*mib).Code)
	assert.Equal(t, 50035, s.sendFiles(s.ChannelID, "{}", slices.Repeat([]int{1}, 11)...).Code)
	assert.Equal(t, 50035, s.sendFiles(s.ChannelID, `{"attachments":[{"id":1}]}`, 1).Code)
	assert.Equal(t, 50046, s.sendFiles(s.ChannelID, `{"attachments":[{"id":0,"filename":"a\nb"}]}`, 1).Code)
	assert.Equal(t, 50006, s.sendFiles(s.ChannelID, "{}").Code)
	s.LimitUploads(s.GuildID, true)
	assert.Equal(t, 400001, s.sendFiles(s.ChannelID, "{}", 1).Code)
	s.DenyFiles(s.ChannelID)
	assert.Equal(t, 50013, s.sendFiles(s.ChannelID, "{}", 1).Code)
	assert.Len(t, s.BotMessages(""), 1)
}

func TestAnEditKeepsWhatItOmitsExceptAllowedMentions(t *testing.T) {
	s := start(t, discordtest.Options{})
	tag := `"content":"<@` + s.AuthorID + `>"`
	id := s.send(s.ChannelID, `{"flags":4100,"allowed_mentions":{"parse":[]},`+tag+`}`).ID
	path := pathOf(s.ChannelID, id)
	require.Zero(t, s.code(http.MethodPatch, path, `{"flags":0,"allowed_mentions":{"parse":[]}}`))
	assert.Equal(t, discordtest.FlagNoAlert, s.Show(id).Flags)
	assert.False(t, s.Show(id).Pinged)
	require.Zero(t, s.code(http.MethodPatch, path, `{}`))
	assert.True(t, s.Show(id).Pinged)

	require.Zero(t, s.code(http.MethodPatch, path, row("a")))
	require.Zero(t, s.code(http.MethodPatch, path, `{"content":"new"}`))
	shown, err := s.WaitText(s.ctx, id, "new")
	require.NoError(t, err)
	assert.Len(t, shown.Buttons, 1)
	assert.Len(t, shown.Edits, 4)
	assert.Equal(t, 50006, s.code(http.MethodPatch, path, `{"content":"","components":[]}`))
	assert.Equal(t, 50005, s.code(http.MethodPatch, pathOf(s.DMChannelID, s.DM("mine").ID), `{}`))

	require.Zero(t, s.code(http.MethodDelete, path, ""))
	_, err = s.WaitDeleted(s.ctx, id)
	require.NoError(t, err)
	assert.Equal(t, []int{10008, 10008}, []int{s.code(http.MethodDelete, path, ""), s.code(http.MethodPatch, path, `{}`)})
}

func TestReactionsNeedPermissionAndAnActiveThread(t *testing.T) {
	s := start(t, discordtest.Options{})
	thread := s.AddThread(discordtest.Thread{})
	id := s.send(thread, `{"content":"hi"}`).ID
	path := pathOf(thread, id)
	eyes := path + "/reactions/" + url.PathEscape("👀") + "/@me"
	for range 2 {
		require.Zero(t, s.code(http.MethodPut, eyes, ""))
	}
	_, err := s.WaitReactions(s.ctx, id, "👀")
	require.NoError(t, err)
	assert.Equal(t, 10014, s.code(http.MethodPut, path+"/reactions/"+url.PathEscape(url.PathEscape("👀"))+"/@me", ""))

	s.ArchiveThread(thread)
	for method, path := range map[string]string{http.MethodPut: eyes, http.MethodDelete: eyes, http.MethodPatch: path} {
		assert.Equal(t, 50083, s.code(method, path, "{}"), method)
	}
	s.send(thread, `{"content":"revives it"}`)
	s.DenyReactions(s.ChannelID)
	assert.Equal(t, 50013, s.code(http.MethodPut, eyes, ""))
	assert.Zero(t, s.code(http.MethodDelete, eyes, ""))
	assert.Empty(t, s.Show(id).Reactions)
}

func TestADMFailsOnOpeningOrOnSending(t *testing.T) {
	s := start(t, discordtest.Options{})
	codes := func() []int {
		opened := s.code(http.MethodPost, "/users/@me/channels", `{"recipient_id":"`+s.AuthorID+`"}`)
		return []int{opened, s.send(s.DMChannelID, `{"content":"hi"}`).Code}
	}
	s.CloseDM(s.AuthorID, discordtest.CreateDM, 50278)
	assert.Equal(t, []int{50278, 0}, codes())
	s.CloseDM(s.AuthorID, discordtest.CreateDM, 0)
	s.CloseDM(s.AuthorID, discordtest.CreateMessage, 50007)
	assert.Equal(t, []int{0, 50007}, codes())
}

func TestButtonsAndFlagsKeepTheirLimits(t *testing.T) {
	s := start(t, discordtest.Options{})
	assert.Zero(t, s.send(s.ChannelID, row("a", "b", "c", "d", strings.Repeat("é", 80))).Code)
	for _, body := range []string{
		row(), row(""), row("a", "a"), row("a", "b", "c", "d", "e", "f"), row(strings.Repeat("é", 81)),
		strings.Replace(row("a"), "id-", strings.Repeat("x", 100), 1), `{"content":"hi","flags":64}`,
	} {
		assert.Equal(t, 50035, s.send(s.ChannelID, body).Code, body)
	}
}

func TestAClickIsAnsweredOnceAndInTime(t *testing.T) {
	var ahead atomic.Int64
	began := time.Now()
	s := start(t, discordtest.Options{Now: func() time.Time { return began.Add(time.Duration(ahead.Load())) }})
	answer := func(click discordtest.Click, body string) int {
		return s.code(http.MethodPost, "/interactions/"+click.ID+"/"+click.Token+"/callback", body)
	}
	id := s.send(s.DMChannelID, row("a", "b")).ID
	first, second, late := s.ClickLabel(id, "a"), s.ClickLabel(id, "b"), s.ClickLabel(id, "b")
	s.RevokeToken()

	assert.Equal(t, 50035, answer(first, `{"type":1}`))
	require.Zero(t, answer(first, `{"type":7,"data":{"content":"a it is","components":[]}}`))
	assert.Equal(t, 40060, answer(first, `{"type":6}`))
	assert.Equal(t, "a it is", s.Show(id).Text)
	assert.Empty(t, s.Show(id).Buttons)
	assert.True(t, s.Clicked(first.ID).MayPing)

	require.Zero(t, answer(second, `{"type":4,"data":{"content":"no","flags":64,"allowed_mentions":{"parse":[]}}}`))
	second, err := s.WaitClickAnswer(s.ctx, second.ID)
	require.NoError(t, err)
	assert.Equal(t, []any{"no", true, false}, []any{second.Text, second.Private, second.MayPing})
	assert.Len(t, s.BotMessages(""), 1)

	ahead.Add(int64(4 * time.Second))
	assert.Equal(t, 10062, answer(late, `{"type":6}`))
	ahead.Add(int64(15 * time.Minute))
	assert.Equal(t, 50027, answer(late, `{"type":6}`))
	assert.Zero(t, s.Clicked(late.ID).Answer)
}

func TestAClickReachesOnlyASessionThatExistsAndMayBeReplayed(t *testing.T) {
	s := start(t, discordtest.Options{})
	inDM, inGuild := s.send(s.DMChannelID, row("a")).ID, s.send(s.ChannelID, row("a")).ID
	heard := func(l *link) []string {
		var w struct {
			ID            string
			User, Message object
			Member        struct{ User object }
		}
		p := l.next()
		require.Equal(t, "INTERACTION_CREATE", p.T)
		require.NoError(t, json.Unmarshal(p.D, &w))
		return []string{w.ID, w.Message.ID, w.User.ID, w.Member.User.ID}
	}
	s.ClickLabel(inDM, "a")
	l := s.connect(0)
	s.SetInteractionsEndpoint("https://example.com/clicks")
	s.ClickLabel(inDM, "a")
	s.SetInteractionsEndpoint("")
	assert.Equal(t, []string{s.ClickLabel(inDM, "a").ID, inDM, s.AuthorID, ""}, heard(l))
	s.Inject(discordtest.Cut)
	assert.Equal(t, []string{s.ClickLabel(inGuild, "a").ID, inGuild, "", s.AuthorID}, heard(l.resume()))
}
