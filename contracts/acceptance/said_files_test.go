package acceptance

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// enclosing is the argument files. JSON gives a []byte as base64.
func enclosing(files ...object) object { return object{"files": files} }

func contentsOf(m discordtest.Shown) map[string]string {
	contents := map[string]string{}
	for _, f := range m.Files {
		contents[f.Name] = string(f.Data)
	}
	return contents
}

func TestFilesGoWithTheLastPartAndOnlyTheirDigestsAreKept(t *testing.T) {
	root := t.TempDir()
	w := speaking(t, "MCP_FILE_ROOTS="+root)
	d := w.discord
	onDisk := filepath.Join(root, "report.txt")
	require.NoError(t, os.WriteFile(onDisk, []byte("PRIVATE-BYTES on disk"), 0o600))
	files := enclosing(
		object{"name": "a.txt", "text": "PRIVATE-BYTES é\r\n"}, object{"name": `"b".bin`, "base64": []byte{0, 0xff}},
		object{"path": onDisk}, object{"path": onDisk, "name": "renamed.txt"},
	)
	want := map[string]string{
		"a.txt": "PRIVATE-BYTES é\r\n", `"b".bin`: "\x00\xff",
		"report.txt": "PRIVATE-BYTES on disk", "renamed.txt": "PRIVATE-BYTES on disk",
	}
	id := w.dm("question")
	long, parts := paragraphs(2)
	last := w.spoke("sent", replyTool, about(id, long), files)
	assert.Equal(t, parts[1], last.Text)
	assert.Equal(t, want, contentsOf(last))
	assert.Empty(t, d.Show(d.BotMessages("")[0].ID).Files)
	assert.Equal(t, want, contentsOf(w.spoke("sent", postTool, object{"event_id": id, "key": "k"}, files)))
	assert.Equal(t, want, contentsOf(w.spoke("sent", notifyTool, object{"key": "k"}, files)))

	assert.True(t, w.speak(replyTool, about(id, long), files).Repeated)
	assert.Equal(t, "REPLY_CHANGED", w.speak(replyTool, about(id, long)).Code)
	require.NoError(t, os.WriteFile(onDisk, []byte("other bytes"), 0o600))
	assert.Equal(t, "REPLY_CHANGED", w.speak(replyTool, about(id, long), files).Code)
	assert.Len(t, d.BotMessages(""), 4)
	assert.NotContains(t, w.stored(), "PRIVATE-BYTES")

	d.DenyFiles(d.ChannelID)
	refused := w.speak(replyTool, about(w.mention(d.ChannelID, "question"), "here"), files)
	assert.Equal(t, "failed", refused.Status)
	assert.Contains(t, refused.Reason, "permission")
}

func TestTenMiBOfFilesArriveAndWhatIsRefusedSpendsNothing(t *testing.T) {
	root := t.TempDir()
	w := speaking(t, "MCP_FILE_ROOTS="+root)
	id := w.dm("question")
	data := must(io.ReadAll(discordtest.Generated(10 << 20)))(t)
	full, tiny := object{"name": "full.bin", "base64": data}, object{"name": "tiny.txt", "text": "x"}
	outside, link := w.fileWithMode("outside.txt", "PRIVATE", 0o600), filepath.Join(root, "link.txt")
	require.NoError(t, os.Symlink(outside, link))

	for code, refused := range map[string][]object{
		"VALIDATION_FAILED": {
			enclosing(full, tiny), enclosing(slices.Repeat([]object{tiny}, 11)...), enclosing(object{"text": "no name"}),
			enclosing(object{"name": "a", "base64": "%%%"}), enclosing(object{"name": "a", "text": "x", "base64": "eA=="}),
		},
		"SCOPE_REJECTED": {
			enclosing(object{"path": outside}), enclosing(object{"path": link}), enclosing(object{"path": root}),
			enclosing(object{"path": root + "/" + must(filepath.Rel(root, outside))(t)}),
		},
	} {
		for i, files := range refused {
			assert.Equal(t, code, w.speak(replyTool, about(id, "here"), files).Code, "case %d", i)
		}
	}
	require.Empty(t, w.discord.BotMessages(""))

	sent := w.spoke("sent", replyTool, object{"event_id": id}, enclosing(full))
	require.Len(t, sent.Files, 1)
	assert.True(t, bytes.Equal(data, sent.Files[0].Data))
}
