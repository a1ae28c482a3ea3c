package socket

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	// smallUpload is how many bytes of files are read without a turn.
	smallUpload = 256 << 10
	// uploadTimeout is how long the server may take to hand over files, once it is their turn.
	uploadTimeout = 25 * time.Second
)

// sayHead begins the request of routeSay. The bytes of its files follow it directly, as those of a piece do.
type sayHead struct {
	tool.SayRequest
	Files []fileHead `json:"files,omitempty"`
}

type fileHead struct {
	Name   string `json:"name"`
	Length uint32 `json:"length"`
}

var _ tool.Speaker = (*Client)(nil)

// Say implements [tool.Speaker]. It has a route of its own, since an older worker would send a reply without its files.
func (c *Client) Say(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	head, body := sayHead{SayRequest: request}, make([][]byte, 1, 1+len(request.Files))
	for _, file := range request.Files {
		head.Files = append(head.Files, fileHead{file.Name, uint32(len(file.Data))})
		body = append(body, file.Data)
	}
	var err error
	if body[0], err = protocol.Encode(head); err != nil {
		return tool.Receipt{}, err
	}
	upload := message.Outgoing{With: &message.Enclosure{Files: request.Files}}.UploadTime()
	ctx, cancel := context.WithTimeout(ctx, callTimeout+upload)
	defer cancel()
	receipt, err := fetch[tool.Receipt](ctx, c, routeSay, "application/octet-stream", body...)
	if errors.As(err, new(noRouteError)) {
		return receipt, tooOld("to send anything but a reply of text, so nothing was sent")
	}
	return receipt, asRefusal(err)
}

// handleSay lets only a few large uploads into memory at once. Other calls take no turn, since an ask waits for long.
func (worker Worker) handleSay() http.HandlerFunc {
	turns := make(chan struct{}, maxUploads)
	return func(w http.ResponseWriter, r *http.Request) {
		var head sayHead
		decoder := json.NewDecoder(io.LimitReader(r.Body, maxRequest))
		if decoder.Decode(&head) != nil {
			writeUnreadable(w)
			return
		}
		if err := tool.CheckFiles(len(head.Files), head.size()); err != nil {
			writeFailure(w, r, worker.Logger, err)
			return
		}
		if head.size() > smallUpload {
			select {
			case turns <- struct{}{}:
				defer func() { <-turns }()
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // or the read fails
			case <-r.Context().Done():
				return
			}
		}
		request, ok := head.withFiles(io.MultiReader(decoder.Buffered(), r.Body))
		if !ok {
			writeUnreadable(w)
			return
		}
		receipt, err := tool.Say(r.Context(), worker.Tools, request)
		if err != nil {
			writeFailure(w, r, worker.Logger, err)
			return
		}
		write(w, http.StatusOK, receipt)
	}
}

func (h sayHead) size() (size int64) {
	for _, file := range h.Files {
		size += int64(file.Length)
	}
	return size
}

// withFiles reads to the body's end, since net/http notices a caller's leaving only after that.
func (h sayHead) withFiles(body io.Reader) (request tool.SayRequest, ok bool) {
	request = h.SayRequest
	for _, file := range h.Files {
		data := make([]byte, file.Length)
		if _, err := io.ReadFull(body, data); err != nil {
			return request, false
		}
		request.Files = append(request.Files, message.File{Name: file.Name, Data: data})
	}
	rest, err := io.ReadAll(io.LimitReader(body, int64(len("\r\n")+1)))
	return request, err == nil && len(bytes.TrimSpace(rest)) == 0
}
