package socket

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/tool"
)

func (f *fake) Attachment(_ context.Context, r tool.AttachmentRequest) (tool.Piece, error) {
	data := bytes.Repeat([]byte("\n}\xff\x00"), int(r.Offset))
	return tool.Piece{Attachment: 7, Filename: r.AttachmentID, Size: 9, Next: new(int64(3)), Kind: tool.BlobPiece, Data: data}, f.err
}

func TestAPieceCrossesTheSocketByteForByte(t *testing.T) {
	client := connect(t, &fake{}, owner)
	for _, repeats := range []float64{0, 1, 100_000} {
		request := tool.AttachmentRequest{AttachmentID: "}\n😀", MessageID: "1", Offset: repeats, Raw: true}
		assert.Equal(t, must(new(fake).Attachment(t.Context(), request)), must(client.Attachment(t.Context(), request)))
	}
	refusal := tool.Refuse(tool.AttachmentTooLarge, "no")
	_, err := connect(t, &fake{refusal}, owner).Attachment(t.Context(), tool.AttachmentRequest{})
	assert.Equal(t, refusal, err)
}

func TestAnOlderWorkerReadsNoFilesAndCallsNoMessageDeleted(t *testing.T) {
	path, routes := socketPath(t), http.NewServeMux()
	routes.HandleFunc(routeContext, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"channel_id":"7","messages":[],"coverage":"","empty_content_count":0}`))
	})
	server := &http.Server{Handler: routes}
	listener := must(net.Listen("unix", path))
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	client := NewClient(path, owner)

	var refusal *tool.Refusal
	_, err := client.Attachment(t.Context(), tool.AttachmentRequest{})
	require.ErrorAs(t, err, &refusal)
	assert.Contains(t, refusal.Message, "too old")
	assert.False(t, refusal.Retriable)

	conversation := must(client.Context(t.Context(), tool.ContextRequest{}))
	assert.Zero(t, conversation.EventMessage)
	assert.Nil(t, conversation.Answered)
}
