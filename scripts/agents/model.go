package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
)

// model is a fake model on loopback. It remembers nothing of a conversation, so whatever it knows of
// an earlier turn, an image or a tool's result, the agent has sent it.
type model struct {
	*httptest.Server
	dir string // where it records the requests

	mu       sync.Mutex
	requests int
	fetches  int
	part     part
}

// part is what the model does in one turn: the step, if it has one, and then the answer.
type part struct {
	cue    string // is in the person's message
	step   func(request []byte) *call
	answer func(request []byte) string
}

// call is a use of one of the agent's tools.
type call struct {
	tool  string
	input string // JSON, unless free
	free  bool
}

// move is one response: a call, or else text.
type move struct {
	id   string
	call *call
	text string
}

func newModel(dir string) *model {
	m := &model{dir: dir}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", m.speak(anthropic))
	mux.Handle("POST /v1/responses", m.speak(responses))
	mux.Handle("POST /v1/chat/completions", m.speak(completions))
	mux.Handle("POST /v1beta/models/"+geminiModel+":streamGenerateContent", m.speak(gemini))
	mux.HandleFunc("GET /page", func(w http.ResponseWriter, _ *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.fetches++
		fmt.Fprintln(w, "A page.")
	})
	m.Server = httptest.NewServer(mux)
	return m
}

func (m *model) play(p part) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.part, m.fetches = p, 0
}

// fetched reports whether the page was fetched in this turn.
func (m *model) fetched() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fetches > 0
}

func (m *model) speak(dialect func(io.Writer, move)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 16<<20))
		var next move
		if err == nil {
			next, err = m.decide(request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		dialect(w, next)
	}
}

func (m *model) decide(request []byte) (move, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	next := move{id: fmt.Sprintf("fake_%d", m.requests)}
	if err := os.WriteFile(filepath.Join(m.dir, next.id+".json"), request, 0o600); err != nil {
		return next, err
	}
	var offered struct{ Tools []json.RawMessage }
	if err := json.Unmarshal(request, &offered); err != nil {
		return next, err
	}
	switch {
	case len(offered.Tools) == 0 || m.part.cue == "" || !bytes.Contains(request, []byte(m.part.cue)):
		next.text = "An aside" // the agent wants a title or a summary
	case m.part.step != nil:
		next.call, m.part.step = m.part.step(request), nil
	default:
		next.text = m.part.answer(request)
	}
	return next, nil
}
