package discord

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"unicode"

	"github.com/earshot-mcp/earshot/core/message"
)

// Flags of a message.
const (
	flagNoPreviews = 1 << 2
	flagPrivate    = 1 << 6
	flagNoAlert    = 1 << 12
)

const (
	componentRow    = 1
	componentButton = 2
	styleNeutral    = 2 // no choice is made to look like the right one
)

// noPings is the allowed_mentions of all that the bot writes.
type noPings struct {
	Parse       [0]string `json:"parse"`
	RepliedUser bool      `json:"replied_user"`
}

type wireOutgoing struct {
	Content         string  `json:"content"`
	Nonce           string  `json:"nonce,omitempty"`
	EnforceNonce    bool    `json:"enforce_nonce"`
	AllowedMentions noPings `json:"allowed_mentions"`
	Reference       struct {
		Message         message.ID `json:"message_id"`
		FailIfNotExists bool       `json:"fail_if_not_exists"`
	} `json:"message_reference,omitzero"`
	Flags       int          `json:"flags,omitempty"`
	Components  []wireRow    `json:"components,omitempty"`
	Attachments []wireUpload `json:"attachments,omitempty"`
}

type wireRow struct {
	Type    int          `json:"type"`
	Buttons []wireButton `json:"components"`
}

type wireButton struct {
	Type  int    `json:"type"`
	Style int    `json:"style"`
	Label string `json:"label"`
	ID    string `json:"custom_id"`
}

type wireUpload struct {
	Index    int    `json:"id"`
	Filename string `json:"filename"`
}

// Send implements message.Sender.
func (c *Client) Send(ctx context.Context, m message.Outgoing) (message.ID, error) {
	r := call{method: http.MethodPost, path: channelPath(m.Channel) + "/messages", uploadTime: m.UploadTime()}
	var err error
	if r.body, err = json.Marshal(newWireOutgoing(m)); err == nil && m.With != nil && len(m.With.Files) > 0 {
		r.body, r.contentType, err = form(r.body, m.With.Files)
	}
	if err != nil {
		return 0, unencodable()
	}
	sent, err := request[wireID](ctx, c, r)
	if err != nil {
		return 0, err
	}
	if sent.ID == 0 {
		return 0, unreadable()
	}
	return message.ID(sent.ID), nil
}

func unencodable() error {
	return &message.Fault{Kind: message.Unreached, Detail: "the message cannot be encoded"}
}

func newWireOutgoing(m message.Outgoing) wireOutgoing {
	w := wireOutgoing{Content: m.Text, Nonce: m.Nonce, EnforceNonce: m.Nonce != ""}
	w.Reference.Message = m.Answers
	if m.Quiet {
		w.Flags = flagNoAlert | flagNoPreviews
	}
	if m.With == nil {
		return w
	}
	for i, file := range m.With.Files {
		w.Attachments = append(w.Attachments, wireUpload{Index: i, Filename: uploadName(file)})
	}
	row := wireRow{Type: componentRow}
	for _, button := range m.With.Buttons {
		row.Buttons = append(row.Buttons, wireButton{Type: componentButton, Style: styleNeutral, Label: button.Label, ID: button.ID})
	}
	if row.Buttons != nil {
		w.Components = []wireRow{row}
	}
	return w
}

// uploadName leaves out line breaks and other control characters, which no header can hold.
func uploadName(file message.File) string {
	return cmp.Or(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) {
			return -1
		}
		return r
	}, file.Name), "file")
}

// form returns the body of a message with files.
func form(payload []byte, files []message.File) (body []byte, contentType string, err error) {
	const partHeader = 1 << 10
	size := len(payload) + partHeader
	for _, file := range files {
		size += len(file.Data) + partHeader
	}
	buffer := bytes.NewBuffer(make([]byte, 0, size))
	writer := multipart.NewWriter(buffer)
	if err := writer.WriteField("payload_json", string(payload)); err != nil {
		return nil, "", err
	}
	for i, file := range files {
		part, err := writer.CreateFormFile(fmt.Sprintf("files[%d]", i), uploadName(file))
		if err == nil {
			_, err = part.Write(file.Data)
		}
		if err != nil {
			return nil, "", err
		}
	}
	err = writer.Close()
	return buffer.Bytes(), writer.FormDataContentType(), err
}
