package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"

	acp "github.com/coder/acp-go-sdk"
)

var savedFile = regexp.MustCompile(`is saved as ([^\n]+) for you\.\]\n`)

// agent repeats a prompt's last line, or gives the digest of its file. The runner calls none of the methods that it lacks.
type agent struct {
	acp.Agent
	client func() *acp.AgentSideConnection
}

func serveAgent() {
	connected := make(chan *acp.AgentSideConnection)
	a := agent{client: sync.OnceValue(func() *acp.AgentSideConnection { return <-connected })}
	go func() { connected <- acp.NewAgentSideConnection(a, os.Stdout, os.Stdin) }()
	<-a.client().Done()
}

func (agent) Initialize(context.Context, acp.InitializeRequest) (acp.InitializeResponse, error) {
	return acp.InitializeResponse{ProtocolVersion: 1}, nil
}

func (agent) NewSession(context.Context, acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	return acp.NewSessionResponse{SessionId: acp.SessionId(rand.Text())}, nil
}

func (agent) Cancel(context.Context, acp.CancelNotification) error { return nil }

func (a agent) Prompt(ctx context.Context, request acp.PromptRequest) (acp.PromptResponse, error) {
	text, err := answer(request.Prompt[0].Text.Text)
	if err == nil {
		update := acp.SessionNotification{SessionId: request.SessionId, Update: acp.UpdateAgentMessageText(text)}
		err = a.client().SessionUpdate(ctx, update)
	}
	return acp.PromptResponse{StopReason: acp.StopReasonEndTurn}, err
}

func answer(prompt string) (string, error) {
	match := savedFile.FindStringSubmatch(prompt)
	if match == nil {
		return prompt[strings.LastIndexByte(prompt, '\n')+1:], nil
	}
	file, err := os.Open(match[1])
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}
