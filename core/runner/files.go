package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	pasteName = "message.txt" // what Discord makes of a long paste
	maxInline = 256 << 10     // bytes of pastes in one prompt; the agent reads further ones from disk
)

var (
	plainExtension = regexp.MustCompile(`^\.[a-z0-9]{1,10}$`)
	errUndescribed = errors.New("the server's events count files, but do not describe them")
)

// source is where a file comes from.
type source struct {
	eventID string
	holder  message.ID // zero is the event's own message
	whose   string     // "quoted" or "forwarded"; empty if it is the sender's own
}

// file saves an attachment, and returns what the prompt says of it. A file that cannot be had does not cost the turn.
func (p *prompter) file(from source, a message.Attachment) string {
	what := strings.TrimSpace(from.whose + " file")
	var paste bytes.Buffer
	var content io.Reader = &download{prompter: p, request: from.request(a)}
	inline := from.whose == "" && a.Filename == pasteName && a.Size <= int64(maxInline-p.inlined)
	if inline {
		content = io.TeeReader(io.LimitReader(content, maxInline), &paste)
	}
	saved, err := p.save(a, content)
	switch {
	case errors.Is(err, tool.ScopeRejected):
		p.doWithout("reading files", err)
		fallthrough
	case err != nil:
		return fmt.Sprintf("[A %s, %q, could not be fetched: %s]", what, a.Filename, oneLine(err.Error(), 300))
	case paste.Len() > 0:
		p.inlined += paste.Len()
		return "[Pasted text:]\n" + strings.ToValidUTF8(paste.String(), "\uFFFD") + "\n[End of the pasted text.]"
	case a.Voice:
		return p.voice(from, saved)
	}
	return fmt.Sprintf("[A %s, %q, is saved as %s for you.]", what, a.Filename, saved)
}

// save names the file by its id, since a name such as CLAUDE.md would make an agent obey it.
func (p *prompter) save(a message.Attachment, content io.Reader) (string, error) {
	name := a.ID.String()
	if extension := strings.ToLower(path.Ext(a.Filename)); plainExtension.MatchString(extension) {
		name += extension
	}
	// A message can quote another of the same turn.
	if i := slices.IndexFunc(p.files, func(f File) bool { return path.Base(f.Path) == name }); i >= 0 {
		return p.files[i].Path, nil
	}
	saved, err := p.Workspace.Save(p.folders, name, content)
	if err == nil {
		p.files = append(p.files, File{Name: a.Filename, Path: saved})
	}
	return saved, err
}

func (p *prompter) voice(from source, saved string) string {
	what := "A " + strings.TrimSpace(from.whose+" voice note")
	if p.Transcriber == nil {
		return fmt.Sprintf("[%s is saved as %s for you. There is no transcript, since %s is not set.]", what, saved, p.Names.Transcriber)
	}
	text, err := p.Transcriber.Transcribe(p.ctx, saved)
	if err == nil && blank(text) {
		err = errors.New("it gave no words")
	}
	if err != nil {
		p.Log.Printf("no transcript for %q: %v", from.eventID, err)
		return fmt.Sprintf("[%s is saved as %s for you. Its transcription failed.]", what, saved)
	}
	if text = strings.TrimSpace(plainText(text)); from.whose != "" {
		return quote(what+", transcribed", text)
	}
	return fmt.Sprintf("[%s, transcribed:]\n%s", what, text)
}

func (s source) request(a message.Attachment) tool.AttachmentRequest {
	request := tool.AttachmentRequest{EventID: s.eventID, AttachmentID: a.ID.String(), Raw: true}
	if s.holder != 0 {
		request.MessageID = s.holder.String()
	}
	return request
}

// download reads a file through the server, and holds one piece at a time.
type download struct {
	*prompter
	request tool.AttachmentRequest
	piece   []byte
	done    bool
}

func (d *download) Read(into []byte) (int, error) {
	for len(d.piece) == 0 {
		if d.piece = nil; d.done {
			return 0, io.EOF
		}
		if err := d.fetch(); err != nil {
			return 0, err
		}
	}
	n := copy(into, d.piece)
	d.piece = d.piece[n:]
	return n, nil
}

func (d *download) fetch() error {
	ctx, cancel := clock.WithTimeout(d.ctx, d.Clock, attemptTimeout)
	defer cancel()
	piece, err := persist(ctx, d.runner, "read a file", func(ctx context.Context) (tool.Piece, error) {
		return d.Tools.Attachment(ctx, d.request)
	})
	end := int64(d.request.Offset) + int64(len(piece.Data))
	switch {
	case refused(err):
		return err
	case err != nil:
		return fmt.Errorf("the download made no progress for %s", spell(attemptTimeout))
	case end > tool.MaxFile || piece.Next != nil && (*piece.Next != end || len(piece.Data) == 0):
		return errors.New("the server's pieces of it do not fit together")
	}
	d.piece, d.done, d.request.Offset = piece.Data, piece.Next == nil, float64(end)
	return nil
}
