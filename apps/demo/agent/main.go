// Command agent is the demo's agent. It speaks the Agent Client Protocol, and follows a script in place of a model.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"sync"

	acp "github.com/coder/acp-go-sdk"
)

// agent has the methods that its capabilities promise. The runner calls no other.
type agent struct {
	acp.Agent
	client func() *acp.AgentSideConnection

	mu   sync.Mutex
	last map[acp.SessionId]string // the message of each session's last turn
}

func main() {
	connected := make(chan *acp.AgentSideConnection)
	a := &agent{last: map[acp.SessionId]string{}}
	a.client = sync.OnceValue(func() *acp.AgentSideConnection { return <-connected })
	go func() { connected <- acp.NewAgentSideConnection(a, os.Stdout, os.Stdin) }()
	<-a.client().Done()
}

func (*agent) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{ProtocolVersion: 1, AgentInfo: &acp.Implementation{Name: "demo", Version: "1"}}, nil
}

func (*agent) NewSession(context.Context, acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	return acp.NewSessionResponse{SessionId: acp.SessionId(rand.Text())}, nil
}

func (*agent) SetSessionMode(context.Context, acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	return acp.SetSessionModeResponse{}, acp.NewMethodNotFound(acp.AgentMethodSessionSetMode)
}

// Cancel has nothing to do, since the SDK ends the prompt's context.
func (*agent) Cancel(context.Context, acp.CancelNotification) error { return nil }

func (a *agent) Prompt(ctx context.Context, request acp.PromptRequest) (acp.PromptResponse, error) {
	t := turn{client: a.client(), session: request.SessionId}
	t.read(request.Prompt)
	a.mu.Lock()
	earlier := a.last[t.session]
	a.mu.Unlock()

	var answer string
	var err error
	switch {
	case t.outbox == "":
		answer = "I have no commands of my own. `/help` lists the runner's."
	case earlier == "":
		answer, err = t.writeNote(ctx)
	default:
		answer = fmt.Sprintf("You said: %s\nBefore that: %s\n`/new` makes me forget, and write a note again.", t.text, earlier)
	}
	if err == nil {
		err = t.update(ctx, acp.UpdateAgentMessageText(answer))
	}
	if ctx.Err() != nil {
		return acp.PromptResponse{StopReason: acp.StopReasonCancelled}, nil
	}
	if err == nil && t.outbox != "" {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.last[t.session] = t.text
	}
	return acp.PromptResponse{StopReason: acp.StopReasonEndTurn}, err
}
