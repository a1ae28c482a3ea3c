package inbox

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/internal/patience"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// attachmentTime leaves a call room to wait for its turn, within the minute that MCP clients allow.
const attachmentTime = 35 * time.Second

var _ tool.AttachmentReader = Desk{}

// Attachment implements [tool.AttachmentReader]. A call holds one piece in memory, whatever the file's size.
func (d Desk) Attachment(ctx context.Context, request tool.AttachmentRequest) (tool.Piece, error) {
	if err := request.Validate(); err != nil {
		return tool.Piece{}, err
	}
	ports := need.Fields{"History": d.History != nil, "Fetcher": d.Fetcher != nil, "Downloader": d.Downloader != nil}
	if err := ports.Check("inbox.Desk"); err != nil {
		return tool.Piece{}, err
	}
	ctx, cancel := clock.WithTimeout(ctx, need.Clock(d.Clock), attachmentTime)
	defer cancel()
	_, payload, err := d.find(ctx, request.EventID)
	if err != nil {
		return tool.Piece{}, err
	}
	r := d.read(payload)
	piece, err := r.piece(ctx, request)
	if err != nil && expired(message.FaultOf(err)) {
		piece, err = r.piece(ctx, request)
	}
	switch {
	case err == nil || errors.As(err, new(*tool.Refusal)):
		return piece, err
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return tool.Piece{}, tool.Refuse(tool.DiscordUnavailable, "Discord did not deliver the file in time")
	case message.FaultOf(err).Gone():
		return tool.Piece{}, tool.Refuse(tool.AttachmentNotFound, "Discord no longer has the file, even at a fresh address")
	}
	return tool.Piece{}, tool.RefuseFault(message.FaultOf(err))
}

// expired reports whether the file's host turned its URL down. Unlike Discord's API it gives no code.
func expired(fault *message.Fault) bool {
	return fault.Code == 0 && (fault.Status == 403 || fault.Status == 404 || fault.Status == 410)
}

// piece fetches the message each time, since a URL lasts only a day and a deleted file must stay unread.
func (r reading) piece(ctx context.Context, request tool.AttachmentRequest) (tool.Piece, error) {
	id, holder := request.IDs()
	if holder == 0 {
		holder = r.event.Message
	}
	m, err := r.holder(ctx, holder)
	if err != nil && message.FaultOf(err).Gone() {
		return tool.Piece{}, tool.Refuse(tool.AttachmentNotFound, "message %s was deleted, or is not in the event's conversation", holder)
	} else if err != nil {
		return tool.Piece{}, tool.RefuseFault(message.FaultOf(err))
	}
	files := tool.Files(m.Extras)
	i := slices.IndexFunc(files, func(file message.Attachment) bool { return file.ID == id })
	if i < 0 {
		return tool.Piece{}, tool.Refuse(tool.AttachmentNotFound, "message %s has no attachment %s", holder, id)
	}
	file, offset := files[i], int64(request.Offset)
	switch {
	case file.Size > tool.MaxFile:
		return tool.Piece{}, tool.Refuse(tool.AttachmentTooLarge, "the file has %d bytes; the limit is 100 MiB", file.Size)
	case offset > file.Size:
		return tool.Piece{}, tool.Refuse(tool.ValidationFailed, "offset %d is past the end of the file, which has %d bytes", offset, file.Size)
	}
	return cutPiece(file, offset, request.Raw, func(into []byte, from int64) error { return r.download(ctx, file, into, from) })
}

// holder returns a message of the event's conversation, or the one that its thread was made from.
func (r reading) holder(ctx context.Context, id message.ID) (message.Message, error) {
	m, missing := r.fetch(ctx, r.here(id))
	if missing == nil || !message.FaultOf(missing).Gone() || id != r.event.Channel || r.event.Guild == 0 {
		return m, missing
	}
	switch first, err := r.opening(ctx); {
	case err != nil:
		return m, err
	case first != nil && first.Type == message.ThreadStarter:
		return r.fetch(ctx, *first.Reference)
	}
	return m, missing
}

// download fills into with the file's bytes from an offset on. A file that claims to be empty is asked for all
// the same, since a size that could not be read is zero too.
func (r reading) download(ctx context.Context, file message.Attachment, into []byte, from int64) error {
	if len(into) == 0 && file.Size > 0 {
		return nil
	}
	body, err := patience.Call(ctx, r.wait, func() (io.ReadCloser, error) {
		return r.Downloader.Download(ctx, file, from, int64(len(into)))
	})
	if err != nil {
		return err
	}
	defer body.Close()
	// This reads on to the end, since a file may prove longer than it claimed only there.
	_, err = io.Copy(&filler{into}, body)
	return err
}

// filler writes into a slice that has its final size, so that a piece is never copied to grow.
type filler struct{ free []byte }

func (f *filler) Write(p []byte) (int, error) {
	n := copy(f.free, p)
	if f.free = f.free[n:]; n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}
