package runner

import (
	"errors"
	"fmt"

	"github.com/earshot-mcp/earshot/core/clock"
)

const onlyText = "I can read only text, and that message has none. Please type it, or paste it in shorter pieces."

// answerPlainly runs one message without Chat. Nothing is stored until the agent is done, so a restart runs it again.
func (t *turn) answerPlainly(m reading) {
	if !t.dequeue(func() {}) {
		return
	}
	text, err := t.plainAnswer(m)
	if err != nil && t.ctx.Err() != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.Log.Printf("no reply to %q: %v", m.eventID, err)
		t.store(closing(m.position))
		return
	}
	t.store(nil, replyTo(m.entry, text))
}

func (t *turn) plainAnswer(m reading) (string, error) {
	prompt := words(m.Payload)
	if blank(prompt) {
		t.Log.Printf("%q has no text, so the command is not run", m.eventID)
		return onlyText, nil
	}
	ctx, cancel := clock.WithTimeout(t.ctx, t.Clock, t.Timeout)
	defer cancel()
	answer, err := t.Agent.Run(ctx, Turn{EventID: m.eventID, Author: m.Author, Conversation: m.Channel, Prompt: prompt}, t)
	switch text := plainText(answer.Text); {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("the command failed: it took over %v; see %s", t.Timeout, t.Names.Timeout)
	case err != nil:
		return "", fmt.Errorf("the command failed: %w", err)
	case blank(text):
		return "", errors.New("the command printed nothing")
	default:
		return text, nil
	}
}
