//go:build unix

package acp

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/earshot-mcp/earshot/core/runner"
)

const (
	// cancelGrace is how long an agent gets to return from a prompt that was cancelled.
	cancelGrace = 3 * time.Second

	// In base64 these are 5 MB, the most that Claude takes as one image, and 8 MB, which leaves room for the text
	// in a line of 10 MiB. The prompt names every file, so an agent can still open the others.
	maxImageBytes, maxImagesBytes = 3_750_000, 6_000_000
	maxImages                     = 20
)

var (
	imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
	errUnsent  = &runner.Failure{Detail: "it ended before it had read the prompt"}
)

// ending is what matters here of the answer to a prompt.
type ending struct {
	StopReason sdk.StopReason `json:"stopReason"`
}

// prompt sends the blocks once, and returns when the agent has stopped or is gone.
func (c *child) prompt(ctx context.Context, blocks []sdk.ContentBlock, watcher runner.Watcher) (runner.Answer, error) {
	if err := ctx.Err(); err != nil {
		return runner.Answer{End: runner.Cancelled}, err
	}
	t := newTurn(ctx, c, watcher)
	c.turn.Store(t)
	defer c.turn.Store(nil)

	var result ending
	var err error
	sent, returned := c.input.watchPrompt(), make(chan struct{})
	go func() {
		defer close(returned)
		result, err = call[ending](c, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: c.session, Prompt: blocks})
	}()
	select {
	case <-returned:
	case <-ctx.Done():
		c.cancel(t, sent, returned)
		answer := t.finish()
		answer.End = runner.Cancelled
		return answer, ctx.Err()
	}

	answer := t.finish()
	switch {
	case !isClosed(sent):
		err = errUnsent
	case result.StopReason == sdk.StopReasonCancelled:
		answer.End = runner.Cancelled
	case result.StopReason == sdk.StopReasonMaxTokens, result.StopReason == sdk.StopReasonMaxTurnRequests:
		answer.End = runner.Exhausted
	case result.StopReason == sdk.StopReasonRefusal:
		answer.End = runner.Declined
	}
	return answer, err
}

// cancel returns when the prompt has, and ends an agent that does not return from it.
func (c *child) cancel(t *turn, sent, returned <-chan struct{}) {
	over := make(chan struct{})
	go func() {
		defer close(over)
		select {
		case <-sent: // the cancellation must not overtake the prompt
			// If this fails the agent is gone, and the prompt returns by itself.
			_ = c.conn.SendNotification(context.Background(), sdk.AgentMethodSessionCancel,
				sdk.CancelNotification{SessionId: c.session})
		case <-returned:
		}
		t.release()
		<-returned
	}()
	if !await(c.config.Clock, over, cancelGrace) {
		c.end()
		<-over
	}
}

// blocks holds only text and images. An audio block fails the whole prompt on some agents, and Gemini loses
// images that come with resource blocks.
func blocks(turn runner.Turn, fresh, takesImages bool) []sdk.ContentBlock {
	list := []sdk.ContentBlock{sdk.TextBlock(turn.Briefing(fresh))}
	if !takesImages || turn.Command != "" {
		return list
	}
	room := int64(maxImagesBytes)
	for _, file := range turn.Files {
		if data, kind := readImage(file.Path, min(room, maxImageBytes)); data != nil && len(list) <= maxImages {
			list = append(list, sdk.ImageBlock(base64.StdEncoding.EncodeToString(data), kind))
			room -= int64(len(data))
		}
	}
	return list
}

// readImage judges a file by its bytes, since a model refuses an image whose stated type is wrong.
func readImage(path string, limit int64) (data []byte, kind string) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, ""
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, ""
	}
	defer file.Close()
	data = make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, ""
	}
	if kind = http.DetectContentType(data); !slices.Contains(imageTypes, kind) {
		return nil, ""
	}
	return data, kind
}
