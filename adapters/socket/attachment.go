package socket

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

// pieceHead begins the answer of routeAttachment. The piece's bytes follow it directly, since base64 in JSON
// would take several times their memory at both ends.
type pieceHead struct {
	tool.Piece
	Kind   tool.PieceKind `json:"kind"`
	Length uint           `json:"length"`
}

var _ tool.AttachmentReader = (*Client)(nil)

// Attachment implements [tool.AttachmentReader].
func (c *Client) Attachment(ctx context.Context, request tool.AttachmentRequest) (tool.Piece, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := open(ctx, c, routeAttachment, request)
	if errors.As(err, new(noRouteError)) {
		return tool.Piece{}, tooOld("to read files, which the media feature needs")
	} else if err != nil {
		return tool.Piece{}, asRefusal(err)
	}
	defer response.Body.Close()
	piece, err := readPiece(response.Body)
	if err != nil {
		return tool.Piece{}, asRefusal(unavailable(err))
	}
	return piece, nil
}

func readPiece(body io.Reader) (tool.Piece, error) {
	var head pieceHead
	decoder := json.NewDecoder(body)
	if err := decoder.Decode(&head); err != nil {
		return tool.Piece{}, err
	}
	if head.Length > tool.MaxImage {
		return tool.Piece{}, errors.New("the piece is too long")
	}
	piece := head.Piece
	piece.Kind, piece.Data = head.Kind, make([]byte, head.Length)
	_, err := io.ReadFull(io.MultiReader(decoder.Buffered(), body), piece.Data)
	return piece, err
}

func (worker Worker) handleAttachment(w http.ResponseWriter, r *http.Request) {
	request, ok := read[tool.AttachmentRequest](w, r)
	if !ok {
		return
	}
	var head []byte
	piece, err := tool.ReadAttachment(r.Context(), worker.Tools, request)
	if err == nil {
		head, err = protocol.Encode(pieceHead{piece, piece.Kind, uint(len(piece.Data))})
	}
	if err != nil {
		writeFailure(w, r, worker.Logger, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(head) // these fail only if the caller has left
	_, _ = w.Write(piece.Data)
}
