package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/earshot-mcp/earshot/core/message"
)

const interactionClick = 3

// The types of an answer to an interaction.
const (
	answerWithMessage = 4
	answerWithNothing = 6
	answerWithEdit    = 7
)

type wireInteraction struct {
	ID      snowflake `json:"id"`
	Type    enum      `json:"type"`
	Token   string    `json:"token"`
	Channel snowflake `json:"channel_id"`
	Message wireID    `json:"message"`
	User    wireID    `json:"user"` // in a DM
	Member  struct {
		User wireID `json:"user"`
	} `json:"member"` // in a guild
	Data struct {
		Button string `json:"custom_id"`
	} `json:"data"`
}

// click reports whether the interaction is a click, and has all that one needs.
func (w *wireInteraction) click() (message.Click, bool) {
	c := message.Click{
		ID: message.ID(w.ID), Token: w.Token, Channel: message.ID(w.Channel), Message: message.ID(w.Message.ID),
		User: message.ID(cmp.Or(w.Member.User.ID, w.User.ID)), Button: w.Data.Button,
	}
	return c, w.Type.value == interactionClick && min(c.ID, c.Channel, c.Message, c.User) != 0 && c.Token != "" && c.Button != ""
}

type wireAnswer[Data any] struct {
	Type int   `json:"type"`
	Data *Data `json:"data,omitempty"`
}

type wirePrivate struct {
	Content         string  `json:"content"`
	AllowedMentions noPings `json:"allowed_mentions"`
	Flags           int     `json:"flags"`
}

// AnswerClick implements message.ClickAnswerer. Discord takes one answer, so Revised wins over Private.
func (c *Client) AnswerClick(ctx context.Context, click message.Click, answer message.ClickAnswer) error {
	body, err := encodeAnswer(answer)
	if err != nil {
		return unencodable()
	}
	path := "/interactions/" + click.ID.String() + "/" + url.PathEscape(click.Token) + "/callback"
	_, err = c.do(ctx, call{method: http.MethodPost, path: path, body: body, tokenless: true})
	return err
}

func encodeAnswer(answer message.ClickAnswer) ([]byte, error) {
	switch {
	case answer.Revised != "":
		return json.Marshal(wireAnswer[wireRevision]{answerWithEdit, &wireRevision{Content: answer.Revised}})
	case answer.Private != "":
		return json.Marshal(wireAnswer[wirePrivate]{answerWithMessage, &wirePrivate{Content: answer.Private, Flags: flagPrivate}})
	default:
		return json.Marshal(wireAnswer[struct{}]{Type: answerWithNothing})
	}
}
