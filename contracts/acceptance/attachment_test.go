package acceptance

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/apps/demo/launch"
)

const (
	attachmentTool = "events_message_attachment"
	withMedia      = "MCP_EVENTS_FEATURES=media"
	pngMagic       = "\x89PNG\r\n\x1a\n"
)

type filePiece struct {
	StructuredContent struct {
		ContentType string `json:"content_type"`
		Next        *int64 `json:"next_offset"`
		Text        *string

		Code, Message string
		Retriable     bool
	}
	Content []struct {
		Type     string
		Data     []byte
		Resource struct{ Blob []byte }
	}
}

// held returns what kind of piece it is and its bytes, or the code and the message of a refusal.
func (p filePiece) held() [2]string {
	s, last := p.StructuredContent, p.Content[len(p.Content)-1]
	switch {
	case s.Code != "":
		return [2]string{s.Code, s.Message}
	case s.Text != nil:
		return [2]string{"text", *s.Text}
	}
	return [2]string{last.Type, string(last.Data) + string(last.Resource.Blob)}
}

// upload posts a message that is an event, and returns the arguments that read its first file.
func (w *world) upload(post discordtest.Post) object {
	m := w.discord.Post(post)
	return object{"event_id": w.recorded(w.eventID(m)), "attachment_id": w.discord.AttachmentIDs(m.ID)[0]}
}

func fileOf(name, content string) []discordtest.File {
	return []discordtest.File{{Name: name, Data: []byte(content)}}
}

func (w *world) readFile(arguments object) filePiece {
	return result[filePiece](w, "tools/call", object{"name": attachmentTool, "arguments": arguments})
}

// readWhole writes every piece of a file, and returns their kinds.
func (w *world) readWhole(arguments object, into io.Writer) (kinds []string) {
	for next := new(int64); next != nil; {
		arguments["offset"] = *next
		piece := w.readFile(arguments)
		require.Empty(w, piece.StructuredContent.Message)
		held := piece.held()
		must(io.WriteString(into, held[1]))(w)
		kinds, next = append(kinds, held[0]), piece.StructuredContent.Next
	}
	return kinds
}

func TestAnAgentReadsEachKindOfFile(t *testing.T) {
	w := running(t, withMedia)
	d := w.discord
	d.SetMessageContent(true)
	assert.Contains(t, w.names("tools"), attachmentTool)

	image := w.upload(discordtest.Post{Files: fileOf("shot.txt", pngMagic+"pixels")})
	assert.Equal(t, [2]string{"image", pngMagic + "pixels"}, w.readFile(image).held())
	assert.Equal(t, "image/png", w.readFile(image).StructuredContent.ContentType)
	image["raw"] = true
	assert.Equal(t, [2]string{"resource", pngMagic + "pixels"}, w.readFile(image).held())
	assert.Equal(t, [2]string{"resource", "\x00\x01"}, w.readFile(w.upload(discordtest.Post{Files: fileOf("a.png", "\x00\x01")})).held())
	forward := w.upload(discordtest.Post{Snapshot: &discordtest.Snapshot{Files: fileOf("a.txt", "passed on")}})
	assert.Equal(t, [2]string{"text", "passed on"}, w.readFile(forward).held())

	// More calls than there are seats, each with an answer longer than a request's line may be.
	large := w.upload(discordtest.Post{Files: fileOf("large.png", pngMagic+strings.Repeat("a", 1<<20))})
	stdio := w.serveOnPipes(nil)
	for range 4 {
		var piece filePiece
		require.NoError(t, json.Unmarshal(stdio.call("tools/call", object{"name": attachmentTool, "arguments": large}).Result, &piece))
		assert.Equal(t, "image", piece.held()[0])
		assert.Equal(t, len(pngMagic)+1<<20, len(piece.held()[1]))
	}

	log := strings.Repeat("PRIVATE 語😀\n", 6000)
	paste := w.upload(discordtest.Post{Files: []discordtest.File{discordtest.Paste(log)}})
	for _, ignored := range []bool{false, true} {
		d.IgnoreRange(ignored)
		var joined strings.Builder
		assert.Equal(t, []string{"text", "text", "text"}, w.readWhole(paste, &joined))
		assert.Equal(t, log, joined.String())
	}

	other := d.Post(discordtest.Post{ChannelID: d.ChannelID, Files: fileOf("a.txt", "earlier")})
	from := func(channelID string) [2]string {
		eventID := w.mention(channelID, "see above")
		return w.readFile(object{"event_id": eventID, "message_id": other.ID, "attachment_id": d.AttachmentIDs(other.ID)[0]}).held()
	}
	assert.Equal(t, [2]string{"text", "earlier"}, from(d.ChannelID))
	assert.Equal(t, [2]string{"text", "earlier"}, from(d.AddThread(discordtest.Thread{From: other.ID})))
	for _, elsewhere := range []string{d.DMChannelID, d.AddChannel(discordtest.Channel{}), d.AddThread(discordtest.Thread{ParentID: d.ChannelID})} {
		assert.Equal(t, "ATTACHMENT_NOT_FOUND", from(elsewhere)[0])
	}
}

func TestAFileThatCannotBeTrustedOrHadIsRefused(t *testing.T) {
	w := running(t, withMedia)
	d := w.discord
	refused := func(arguments object, code, why string) {
		t.Helper()
		held := w.readFile(arguments).held()
		assert.Equal(t, code, held[0], why)
		assert.Contains(t, held[1], why)
		assert.NotContains(t, held[1], "127.0.0.1")
	}
	refused(w.upload(discordtest.Post{Files: []discordtest.File{{Size: 100<<20 + 1}}}), "ATTACHMENT_TOO_LARGE", "100 MiB")
	refused(w.upload(discordtest.Post{Files: []discordtest.File{{Size: 9, Elsewhere: true}}}), "DISCORD_UNAVAILABLE", "attachment hosts")
	file := w.upload(discordtest.Post{Files: fileOf("a.txt", "PRIVATE words")})
	refused(object{"event_id": file["event_id"], "attachment_id": "1"}, "ATTACHMENT_NOT_FOUND", "no attachment 1")
	refused(object{"event_id": file["event_id"], "attachment_id": file["attachment_id"], "offset": 14}, "VALIDATION_FAILED", "past the end")
	assert.Empty(t, d.Downloads())

	d.FailDownload(1, discordtest.DownloadFault{Expired: true})
	assert.Equal(t, [2]string{"text", "PRIVATE words"}, w.readFile(file).held())
	d.FailDownload(2, discordtest.DownloadFault{Expired: true})
	refused(file, "ATTACHMENT_NOT_FOUND", "no longer has")
	for fault, why := range map[discordtest.DownloadFault]string{
		{Redirect: true}: "redirect", {Extra: 5}: "more", {Extra: 5, Chunked: true}: "more", {Extra: -5}: "fewer", {Stall: true, StallAfter: 3}: "stalled",
	} {
		d.IgnoreRange(fault.Chunked)
		d.FailDownload(1, fault)
		refused(file, "DISCORD_UNAVAILABLE", why)
	}
	empty := w.upload(discordtest.Post{Files: []discordtest.File{{Name: "empty.txt", Data: []byte{}}}})
	assert.Equal(t, [2]string{"text", ""}, w.readFile(empty).held())
	d.FailDownload(1, discordtest.DownloadFault{Extra: 5})
	refused(empty, "DISCORD_UNAVAILABLE", "more")
	d.DeleteMessage(strings.TrimPrefix(file["event_id"].(string), "discord_dm_"))
	refused(file, "ATTACHMENT_NOT_FOUND", "deleted")
	for _, download := range d.Downloads() {
		assert.False(t, download.Elsewhere)
	}
}

func TestReadingAFileObeysEveryPolicyAndNeedsMediaOnBothPrograms(t *testing.T) {
	w := running(t, withMedia)
	dm := w.upload(discordtest.Post{Files: fileOf("a.txt", "hi")})
	mention := w.upload(discordtest.Post{ChannelID: w.discord.ChannelID, Text: "<@" + w.discord.BotID + ">", Files: fileOf("a.txt", "hi")})
	for settings, want := range map[string][2]string{
		"MCP_EVENTS_FEATURES=followups":              {"SCOPE_REJECTED", "SCOPE_REJECTED"},
		"MCP_EVENTS_CATALOG=dm":                      {"text", "SCOPE_REJECTED"},
		"MCP_CATEGORIES=roles":                       {"SCOPE_REJECTED", "SCOPE_REJECTED"},
		"ALLOWED_GUILDS=" + w.discord.GuildID:        {"GUILD_SCOPE_UNRESOLVED", "text"},
		"ALLOWED_GUILDS=1 MCP_ALLOW_USER_SCOPED=yes": {"text", "GUILD_NOT_ALLOWED"},
		"MCP_WRITE_MODE=preview":                     {"text", "text"},
	} {
		w.startServer(strings.Fields(settings)...)
		assert.Equal(t, want, [2]string{w.readFile(dm).held()[0], w.readFile(mention).held()[0]}, settings)
	}
	w.startServer("MCP_TOOL_SURFACE=progressive")
	dispatched := result[filePiece](w, "tools/call", object{"name": "mcp_tools_read", "arguments": object{"tool": attachmentTool, "args": dm}})
	assert.Equal(t, [2]string{"text", "hi"}, dispatched.held())

	w.stop(w.worker)
	w.startWorker("MCP_EVENTS_FEATURES=")
	assert.Equal(t, [2]string{"SCOPE_REJECTED", "reading files needs the media feature, on both the worker and the server"}, w.readFile(dm).held())
}

func TestLargeFilesPassThroughInLittleMemoryAndWithoutTheToken(t *testing.T) {
	measured, size := runtime.GOOS == "linux" && len(buildFlags) == 0, int64(90<<20)
	if !measured { // it reads /proc, and the race detector multiplies memory and time
		size = 4<<20 + 1000
	}
	w := running(t, withMedia)
	want, got := sha256.New(), sha256.New()
	must(io.Copy(want, discordtest.Generated(size)))(t)
	w.readWhole(w.upload(discordtest.Post{Files: []discordtest.File{{Size: size}}}), got)
	assert.Equal(t, want.Sum(nil), got.Sum(nil))
	for _, download := range w.discord.Downloads() {
		assert.NotContains(t, fmt.Sprint(download.Header), w.discord.Token)
	}
	if !measured {
		return
	}
	checkPeaks := func(after string, mib int) {
		for name, p := range map[string]*launch.Process{"worker": w.worker, "server": w.server} {
			t.Logf("after %s the %s's peak is %d MiB", after, name, w.peakMiB(p))
			assert.Less(t, w.peakMiB(p), mib, "the %s, after %s", name, after)
		}
	}
	checkPeaks("90 MiB", 150)

	image := w.upload(discordtest.Post{Files: fileOf("a.png", pngMagic+strings.Repeat("a", 8<<20-len(pngMagic)))})
	require.Equal(t, "image", w.readFile(image).held()[0])
	checkPeaks("the largest image", 150)
	var calls sync.WaitGroup
	for range 12 {
		request := w.request("tools/call", object{"name": attachmentTool, "arguments": image})
		calls.Go(func() {
			if _, body := w.do(request); len(body) < 8<<20 {
				assert.Contains(t, string(body), "RATE_LIMITED")
			}
		})
	}
	calls.Wait()
	// The SDK copies an image several times in base64, so twelve that did not take turns would need far more.
	checkPeaks("12 of them at once", 175)
	assert.Equal(t, "image", w.readFile(image).held()[0], "every seat is free again")
}
