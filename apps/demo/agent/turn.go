package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"time"

	acp "github.com/coder/acp-go-sdk"
)

// thinking outlasts the three seconds after which the runner shows progress.
const thinking = 4 * time.Second

// briefing finds in a prompt what a model would understand by reading it.
var briefing = regexp.MustCompile(`(?s)\[Files that you put into ([^\n]+) go with this answer\.\]\n\n(.*)`)

type turn struct {
	client       *acp.AgentSideConnection
	session      acp.SessionId
	text, outbox string // both are empty for a command such as /compact
}

func (t *turn) read(prompt []acp.ContentBlock) {
	for _, block := range prompt {
		if block.Text == nil {
			continue
		}
		if match := briefing.FindStringSubmatch(block.Text.Text); match != nil {
			t.outbox, t.text = match[1], match[2]
		}
	}
}

func (t *turn) update(ctx context.Context, update acp.SessionUpdate) error {
	return t.client.SessionUpdate(ctx, acp.SessionNotification{SessionId: t.session, Update: update})
}

func (t *turn) plan(ctx context.Context, think, write acp.PlanEntryStatus) error {
	return t.update(ctx, acp.UpdatePlan(
		acp.PlanEntry{Content: "Think it over", Priority: acp.PlanEntryPriorityMedium, Status: think},
		acp.PlanEntry{Content: "Put it in a note", Priority: acp.PlanEntryPriorityMedium, Status: write},
	))
}

// writeNote takes its time, asks for permission, and leaves a file in the outbox.
func (t *turn) writeNote(ctx context.Context) (answer string, err error) {
	if err := t.plan(ctx, acp.PlanEntryStatusInProgress, acp.PlanEntryStatusPending); err != nil {
		return "", err
	}
	select {
	case <-time.After(thinking):
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if err := t.plan(ctx, acp.PlanEntryStatusCompleted, acp.PlanEntryStatusInProgress); err != nil {
		return "", err
	}
	response, err := t.client.RequestPermission(ctx, acp.RequestPermissionRequest{
		SessionId: t.session,
		ToolCall:  acp.ToolCallUpdate{ToolCallId: "write", Title: acp.PatchSet("Write note.txt")},
		Options: []acp.PermissionOption{
			{OptionId: "yes", Name: "Yes", Kind: acp.PermissionOptionKindAllowOnce},
			{OptionId: "no", Name: "No", Kind: acp.PermissionOptionKindRejectOnce},
		},
	})
	if err != nil {
		return "", err
	}
	if chosen := response.Outcome.Selected; chosen == nil || chosen.OptionId != "yes" {
		return "Then I write no note. You said: " + t.text, nil
	}
	return "Here is your note.", os.WriteFile(filepath.Join(t.outbox, "note.txt"), []byte("You said: "+t.text+"\n"), 0o600)
}
