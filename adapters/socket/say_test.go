package socket

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

func (f *fake) Say(_ context.Context, r tool.SayRequest) (tool.Receipt, error) {
	echo := fmt.Sprint(r.Kind, r.EventID, r.Key, r.Content, r.Choices, r.Wait(), r.Lifetime())
	for _, file := range r.Files {
		echo += fmt.Sprintf("%s %x", file.Name, sha256.Sum256(file.Data))
	}
	return tool.Receipt{Status: tool.Answered, MessageIDs: []message.ID{1}, Reason: echo, Repeated: true, Choice: "Yes"}, f.err
}

func upload(size int) tool.SayRequest {
	return tool.SayRequest{Kind: tool.Reply, EventID: "e", Files: []message.File{{Name: "a", Data: make([]byte, size)}}}
}

func TestWhatIsSaidCrossesTheSocketByteForByte(t *testing.T) {
	client := connect(t, &fake{}, owner)
	for _, request := range []tool.SayRequest{
		{Kind: tool.Ask, Key: "}", Content: "😀?", Choices: []string{"Yes", "No"}, WaitSeconds: new(0.0), ExpiresSeconds: new(0.0)},
		{Kind: tool.Post, Files: []message.File{{Name: "a", Data: []byte("\n }")}, {Name: "empty"}, {Name: "c", Data: bytes.Repeat([]byte{0xff}, 1<<20)}}},
		upload(tool.MaxFileBytes),
	} {
		assert.Equal(t, must(new(fake).Say(t.Context(), request)), must(client.Say(t.Context(), request)))
	}
	_, err := client.Say(t.Context(), upload(tool.MaxFileBytes+1))
	assert.ErrorIs(t, err, tool.ValidationFailed)
}

func TestAnOlderWorkerNeverGetsAReplyWithoutItsFiles(t *testing.T) {
	path, routes := socketPath(t), http.NewServeMux()
	routes.HandleFunc(routeReply, func(http.ResponseWriter, *http.Request) { t.Error("the reply was spent") })
	server := &http.Server{Handler: routes}
	listener := must(net.Listen("unix", path))
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	for _, size := range []int{1, tool.MaxFileBytes} {
		var refusal *tool.Refusal
		_, err := tool.Say(t.Context(), NewClient(path, owner), upload(size))
		require.ErrorAs(t, err, &refusal)
		assert.Contains(t, refusal.Message, "too old")
		assert.False(t, refusal.Retriable)
	}
}

func say(handler http.Handler, length, sent int) int {
	body := fmt.Sprintf(`{"kind":"post","files":[{"name":"a","length":%d}]}`, length) + strings.Repeat("x", sent)
	request, response := httptest.NewRequest(http.MethodPost, routeSay, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set(ownerHeader, url.QueryEscape(owner))
	handler.ServeHTTP(response, request)
	return response.Code
}

func TestFilesOfAnotherLengthThanStatedAreNotSent(t *testing.T) {
	for sent, want := range map[int]int{4: http.StatusBadRequest, 5: http.StatusOK, 6: http.StatusBadRequest} {
		assert.Equal(t, want, say(NewHandler(worker(&fake{})), 5, sent), sent)
	}
}

type slowSpeaker struct {
	tool.Backend
	begun   atomic.Int32
	release chan struct{}
}

func (s *slowSpeaker) Say(context.Context, tool.SayRequest) (tool.Receipt, error) {
	s.begun.Add(1)
	<-s.release
	return tool.Receipt{}, nil
}

func TestLargeUploadsTakeTurnsAndHoldUpNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		speaker, w := &slowSpeaker{Backend: &fake{}, release: make(chan struct{})}, worker(&fake{})
		w.Tools = speaker
		handler := NewHandler(w)
		var callers sync.WaitGroup
		for range 10 {
			for _, size := range []int{1, smallUpload + 1} {
				callers.Go(func() { assert.Equal(t, http.StatusOK, say(handler, size, size)) })
			}
		}
		synctest.Wait()
		assert.EqualValues(t, 10+maxUploads, speaker.begun.Load())
		close(speaker.release)
		callers.Wait()
	})
}
