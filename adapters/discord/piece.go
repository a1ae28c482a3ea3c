package discord

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/earshot-mcp/earshot/core/message"
)

// piece reads the wanted bytes out of an answer that may hold more of the file.
type piece struct {
	io.ReadCloser
	left int64 // wanted bytes that have not been read
	// rest is how many bytes must follow the wanted ones. Only an answer without a length is read that far.
	rest     int64
	measured bool
	err      error
}

func unusable(detail string) error { return &message.Fault{Kind: message.Uncertain, Detail: detail} }

func wrongSize(moreOrFewer string) error {
	return unusable("the file has " + moreOrFewer + " bytes than its message says")
}

func checkSize(got, want int64) error {
	switch {
	case got > want:
		return wrongSize("more")
	case got < want:
		return wrongSize("fewer")
	default:
		return nil
	}
}

// cutPiece checks an answer's headers against the file's size, and skips ahead to the offset.
func cutPiece(resp *http.Response, body io.ReadCloser, size, offset, length int64) (*piece, error) {
	start, end, err := span(resp, size)
	if err != nil {
		return nil, err
	}
	if encoding := resp.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return nil, unusable("the file's host compressed it, though it was asked not to")
	}
	if start > offset || end < offset+length {
		return nil, unusable("the file's host sent another range than was asked for")
	}
	p := &piece{ReadCloser: body, left: length, rest: end - offset - length, measured: resp.ContentLength >= 0}
	if p.measured {
		err = checkSize(resp.ContentLength, end-start)
	}
	if err == nil {
		err = p.discard(offset-start, offset-start)
	}
	if err == nil && length == 0 {
		err = p.checkRest()
	}
	return p, err
}

// span returns which bytes of the file an answer claims to hold. The end is not one of them.
func span(resp *http.Response, size int64) (start, end int64, err error) {
	if resp.StatusCode == http.StatusOK {
		return 0, size, nil
	}
	if resp.StatusCode != http.StatusPartialContent {
		return 0, 0, hostFault(resp)
	}
	var last int64
	var total string
	_, err = fmt.Sscanf(resp.Header.Get("Content-Range"), "bytes %d-%d/%s", &start, &last, &total)
	claimed := size
	if err == nil && total != "*" {
		claimed, err = strconv.ParseInt(total, 10, 64)
	}
	switch {
	case err != nil || start < 0 || last < start:
		return 0, 0, unusable("the file's host did not say which range it sent")
	case last >= size:
		return 0, 0, wrongSize("more")
	default:
		return start, last + 1, checkSize(claimed, size)
	}
}

// Read holds the last bytes back until the size is proven, since io.ReadFull drops an error that comes with them.
func (p *piece) Read(into []byte) (int, error) {
	switch {
	case p.err != nil:
		return 0, p.err
	case p.left == 0:
		return 0, io.EOF
	}
	n, err := p.ReadCloser.Read(into[:min(int64(len(into)), p.left)])
	p.left -= int64(n)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		p.err = err
	case p.left == 0:
		p.err = p.checkRest()
	case err != nil:
		p.err = wrongSize("fewer")
	}
	if p.err != nil {
		return 0, p.err
	}
	return n, nil
}

func (p *piece) checkRest() error {
	if p.measured {
		return nil
	}
	return p.discard(p.rest+1, p.rest)
}

// discard drops up to limit bytes, and fails unless there were as many as expected.
func (p *piece) discard(limit, expected int64) error {
	n, err := io.Copy(io.Discard, io.LimitReader(p.ReadCloser, limit))
	if err != nil {
		return err
	}
	return checkSize(n, expected)
}
