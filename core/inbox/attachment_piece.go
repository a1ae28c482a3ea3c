package inbox

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

// source fills into with a file's bytes from an offset on.
type source func(into []byte, from int64) error

// cutPiece returns the piece of a file at an offset. The file's head decides its kind, so that a readable
// stretch of an archive is not taken for text. Pieces are the file's own bytes: a BOM stays.
func cutPiece(file message.Attachment, offset int64, raw bool, read source) (tool.Piece, error) {
	var head []byte
	if !raw {
		head = make([]byte, min(file.Size, tool.MaxTextPiece))
		if err := read(head, 0); err != nil {
			return tool.Piece{}, err
		}
	}
	// stretch returns up to length bytes, and does not download again those that are in the head.
	stretch := func(from, length int64) ([]byte, error) {
		data := make([]byte, min(length, file.Size-from))
		n := copy(data, head[min(from, int64(len(head))):])
		return data, read(data[n:], from+int64(n))
	}

	var err error
	p := tool.Piece{Attachment: file.ID, Filename: file.Filename, Size: file.Size, Offset: offset, Kind: tool.BlobPiece}
	switch image := imageType(head); {
	case image != "" && offset == 0 && file.Size <= tool.MaxImage:
		p.Kind, p.ContentType = tool.ImagePiece, image
		p.Data, err = stretch(0, tool.MaxImage)
	case !raw && image == "" && isText(wholeCharacters(head, int64(len(head)) == file.Size)):
		p.ContentType = cmp.Or(file.ContentType, "text/plain; charset=utf-8")
		// A later piece that is not text stays a small blob, after which the text goes on.
		if p.Offset, p.Data, err = textAt(offset, file.Size, stretch); isText(p.Data) {
			p.Kind = tool.TextPiece
		}
	default:
		p.ContentType = cmp.Or(image, file.ContentType, "application/octet-stream")
		p.Data, err = stretch(offset, tool.MaxBlobPiece)
	}
	if err != nil {
		return tool.Piece{}, err
	}
	if end := p.Offset + int64(len(p.Data)); end < file.Size {
		p.Next = &end
	}
	return p, nil
}

// textAt returns a piece that begins with the character which holds offset, and ends between characters.
func textAt(offset, size int64, stretch func(from, length int64) ([]byte, error)) (start int64, data []byte, err error) {
	before := min(offset, utf8.UTFMax-1)
	if data, err = stretch(offset-before, before+tool.MaxTextPiece); err != nil {
		return 0, nil, err
	}
	skip := before
	for i := range before {
		if _, width := utf8.DecodeRune(data[i:]); i+int64(width) > before {
			skip = i
		}
	}
	start, data = offset-before+skip, data[skip:]
	data = data[:min(len(data), tool.MaxTextPiece)]
	return start, wholeCharacters(data, start+int64(len(data)) == size), nil
}

// wholeCharacters drops a last character whose rest lies beyond data, unless the file ends there.
func wholeCharacters(data []byte, last bool) []byte {
	for i := max(0, len(data)-utf8.UTFMax+1); i < len(data) && !last; i++ {
		if !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}

// isText refuses NUL, which is valid UTF-8 but marks UTF-16 and binary formats.
func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// imageType returns the type of an image that models can see, or "".
func imageType(head []byte) string {
	has := func(at int, magic string) bool { return len(head) >= at && bytes.HasPrefix(head[at:], []byte(magic)) }
	switch {
	case has(0, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case has(0, "\xff\xd8\xff"):
		return "image/jpeg"
	case has(0, "GIF87a"), has(0, "GIF89a"):
		return "image/gif"
	case has(0, "RIFF") && has(8, "WEBP"):
		return "image/webp"
	}
	return ""
}
