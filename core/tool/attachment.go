package tool

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/core/message"
)

// The limits of the attachment tool, in bytes.
const (
	MaxFile      = 100 << 20
	MaxImage     = 8 << 20 // no Piece is larger
	MaxBlobPiece = 4 << 20
	MaxTextPiece = 40_000
)

// AttachmentReader is a Backend that also reads files. Whatever wraps a Backend should pass the call on
// with [ReadAttachment]. Errors are as for a Backend.
type AttachmentReader interface {
	Attachment(ctx context.Context, request AttachmentRequest) (Piece, error)
}

// ReadAttachment calls the backend if it is an AttachmentReader, and refuses otherwise.
func ReadAttachment(ctx context.Context, backend Backend, request AttachmentRequest) (Piece, error) {
	reader, ok := backend.(AttachmentReader)
	if !ok {
		return Piece{}, Refuse(ScopeRejected, "this installation was built without the reading of files, which the media feature needs")
	}
	return reader.Attachment(ctx, request)
}

// AttachmentRequest holds the arguments of the attachment tool.
type AttachmentRequest struct {
	EventID      string `json:"event_id"`
	AttachmentID string `json:"attachment_id"`
	// MessageID names a message of the event's conversation. Empty is the event's own.
	MessageID string `json:"message_id,omitempty"`
	// Offset counts bytes. It is a float because JSON does not tell 20 from 20.0.
	Offset float64 `json:"offset,omitempty"`
	// Raw asks for a blob, whatever the file holds.
	Raw bool `json:"raw,omitempty"`
}

// Validate returns a Refusal unless the request is well formed.
func (r AttachmentRequest) Validate() error {
	file, holder := r.IDs()
	switch {
	case r.EventID == "":
		return validateID(r.EventID)
	case file == 0:
		return Refuse(ValidationFailed, "attachment_id must be the id of one of a message's attachments: a string of digits")
	case holder == 0 && r.MessageID != "":
		return Refuse(ValidationFailed, "message_id must be the id of a message: a string of digits")
	case r.Offset < 0 || r.Offset > MaxFile || r.Offset != math.Trunc(r.Offset):
		return Refuse(ValidationFailed, "offset must be a whole number of bytes from 0 to %d", MaxFile)
	}
	return nil
}

// IDs returns the file and the message that holds it. One that is missing or malformed is zero.
func (r AttachmentRequest) IDs() (file, holder message.ID) {
	file, _ = message.ParseID(strings.TrimSpace(r.AttachmentID))
	holder, _ = message.ParseID(strings.TrimSpace(r.MessageID))
	return file, holder
}

// Files returns the files of a message that the attachment tool reads: its own, then the forwarded ones.
func Files(extras *message.Extras) []message.Attachment {
	switch {
	case extras == nil:
		return nil
	case extras.Forwarded == nil:
		return extras.Files
	}
	return slices.Concat(extras.Files, extras.Forwarded.Files)
}

// PieceKind says how a Piece is best shown.
type PieceKind string

// The kinds of piece.
const (
	ImagePiece PieceKind = "image" // a whole PNG, JPEG, GIF or WebP
	TextPiece  PieceKind = "text"  // whole characters of UTF-8, without NUL
	BlobPiece  PieceKind = "blob"
)

// Piece is a stretch of a file, byte for byte.
type Piece struct {
	Attachment message.ID `json:"attachment_id"`
	Filename   string     `json:"filename"`
	// ContentType is what the bytes show for an image, and otherwise what the sender claims.
	ContentType string `json:"content_type"`
	Size        int64  `json:"size"` // of the whole file
	// Offset is where Data begins. An offset inside a character of a text moves back to its start.
	Offset int64  `json:"offset"`
	Next   *int64 `json:"next_offset"` // nil at the end

	Kind PieceKind `json:"-"`
	Data []byte    `json:"-"`
}
