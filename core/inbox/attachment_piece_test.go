package inbox

import (
	"strings"
	"testing"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

func pieceOf(t *testing.T, content string, offset int64, raw bool) tool.Piece {
	t.Helper()
	file := message.Attachment{Size: int64(len(content)), ContentType: "image/png"}
	p, err := cutPiece(file, offset, raw, func(into []byte, from int64) error {
		copy(into, content[from:from+int64(len(into))])
		return nil
	})
	if err != nil || string(p.Data) != content[p.Offset:p.Offset+int64(len(p.Data))] {
		t.Fatalf("the piece at %d is not the file's own bytes (%v)", offset, err)
	}
	return p
}

func TestTheBytesDecideAPiecesKindAndEnds(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n"
	letters := func(n int) string { return strings.Repeat("a", n) }
	for name, c := range map[string]struct {
		content       string
		offset        int64
		raw           bool
		kind          tool.PieceKind
		start, length int
	}{
		"the largest image":    {content: png + letters(tool.MaxImage-8), kind: tool.ImagePiece, length: tool.MaxImage},
		"a larger one":         {content: png + letters(tool.MaxImage-7), kind: tool.BlobPiece, length: tool.MaxBlobPiece},
		"within an image":      {content: png + "abc", offset: 8, kind: tool.BlobPiece, start: 8, length: 3},
		"JPEG":                 {content: "\xff\xd8\xff\xe0", kind: tool.ImagePiece, length: 4},
		"GIF":                  {content: "GIF89a\x01\x00", kind: tool.ImagePiece, length: 8},
		"WebP":                 {content: "RIFF\x00\x00\x00\x00WEBP", kind: tool.ImagePiece, length: 12},
		"WAV":                  {content: "RIFF\x00\x00\x00\x00WAVE", kind: tool.BlobPiece, length: 12},
		"raw":                  {content: letters(50_000), raw: true, kind: tool.BlobPiece, length: 50_000},
		"empty":                {kind: tool.TextPiece},
		"at the end":           {content: "abc", offset: 3, kind: tool.TextPiece, start: 3},
		"a BOM":                {content: "\uFEFFa", kind: tool.TextPiece, length: 4},
		"UTF-16":               {content: "a\x00b\x00", kind: tool.BlobPiece, length: 4},
		"a broken end":         {content: "a\xf0\x9f", kind: tool.BlobPiece, length: 3},
		"a cut in a character": {content: letters(39_997) + "😀", kind: tool.TextPiece, length: 39_997},
		"an offset in one":     {content: "a😀b", offset: 4, kind: tool.TextPiece, start: 1, length: 5},
		"a bad byte later":     {content: letters(40_000) + "\xff" + letters(50_000), offset: 40_000, kind: tool.BlobPiece, start: 40_000, length: 40_000},
		"text after it":        {content: letters(40_000) + "\xff" + letters(50_000), offset: 80_000, kind: tool.TextPiece, start: 80_000, length: 10_001},
		"text in an archive":   {content: "\x00" + letters(90_000), offset: 40_000, kind: tool.BlobPiece, start: 40_000, length: 50_001},
	} {
		p := pieceOf(t, c.content, c.offset, c.raw)
		if p.Kind != c.kind || p.Offset != int64(c.start) || len(p.Data) != c.length || (p.Next == nil) != (c.start+c.length == len(c.content)) {
			t.Errorf("%s: got %s of %d bytes at %d, next %v", name, p.Kind, len(p.Data), p.Offset, p.Next)
		}
	}
}

func TestPiecesOfTextJoinToTheFile(t *testing.T) {
	for shift := range 10 {
		content, joined := strings.Repeat("a", shift)+strings.Repeat("é語😀a", 13_000), ""
		for next := new(int64); next != nil; {
			p := pieceOf(t, content, *next, false)
			if p.Kind != tool.TextPiece || len(p.Data) > tool.MaxTextPiece {
				t.Fatalf("got %s of %d bytes at %d", p.Kind, len(p.Data), *next)
			}
			joined, next = joined+string(p.Data), p.Next
		}
		if joined != content {
			t.Errorf("shifted by %d, the pieces differ from the file", shift)
		}
	}
}
