package acceptance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

func TestConfirmingAReplyDeletesItsProgressLine(t *testing.T) {
	w := speaking(t)
	d := w.discord
	id := w.dm("question")
	line := w.spoke("sent", progressTool, about(id, "working"))
	d.SuppressEcho(true)
	d.Fail(discordtest.CreateMessage, 1, discordtest.Fault{Drop: true, AfterEffect: true})
	require.Equal(t, "needs_review", w.reply(id, "done").Status)
	require.Zero(t, d.RequestCount(discordtest.RemoveMessage))
	w.operate(0, "review", "sent", id)
	must(d.WaitDeleted(w.ctx, line.ID))(t)
}
