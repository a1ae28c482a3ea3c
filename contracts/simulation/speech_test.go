package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/worker"
)

// labels are in no text of an agent, so a message that holds one shows a choice.
var labels = []string{"amber", "indigo", "mauve"}

// speech is one thing that the agent wants said, other than a reply, and the record of what came of it.
type speech struct {
	kind     tool.Kind
	eventID  string
	question *said // nil without an event
	key      string
	topic    uint64 // two speeches with one topic have the same text
	parts    int    // with none it has only files
	hasFiles bool
	expires  time.Duration

	first     time.Time // when the first call began
	tried     [versions]bool
	lines     int  // how many calls there have been
	refused   bool // Discord has refused a part
	withdrawn bool
	messages  []*said
	outcomes  []outcome
}

// The versions of a speech. Only one of them may be sent.
const (
	original = iota
	otherText
	otherDetail // the same text, with other bytes in a file or other choices
	versions
)

// utterance is one call. Its context carries it to Discord, since two keys may have the same text.
type utterance struct {
	*speech
	version   int
	line      int
	withdraws bool
	began     time.Time
}

type utteranceKey struct{}

func (s *speech) String() string { return fmt.Sprintf("%s %q of %q", s.kind, s.key, s.eventID) }

func (s *speech) channel() message.ID {
	if s.question == nil {
		return dmID
	}
	return s.question.Channel
}

// texts returns the message that each part should be.
func (u utterance) texts() []string {
	if u.parts == 0 {
		return []string{""}
	}
	return paragraphs(u.parts, func(i int) string {
		return fmt.Sprintf("%s on %d, reworded %t, part %d of %d", u.kind, u.topic, u.version == otherText, i, u.parts)
	})
}

func (u utterance) files() []message.File {
	if !u.hasFiles {
		return nil
	}
	return filesOf(u.topic, u.version == otherDetail)
}

func filesOf(topic uint64, changed bool) []message.File {
	files := []message.File{{Name: "a.txt", Data: fmt.Append(nil, topic, changed)}, {Name: "b.bin", Data: []byte{0, 0xff}}}
	return files[:1+topic%2]
}

func (u utterance) choices() []string {
	switch {
	case u.kind != tool.Ask:
		return nil
	case u.version == otherDetail:
		return []string{labels[1], labels[0], labels[2]}
	}
	return labels[:2]
}

func (u utterance) request(r *rand.Rand) tool.SayRequest {
	request := tool.SayRequest{Kind: u.kind, EventID: u.eventID, Key: u.key, Files: u.files(), Choices: u.choices()}
	switch {
	case u.kind != tool.Progress:
		request.Content = joined(u.texts())
	case r.IntN(6) > 0:
		request.Content = fmt.Sprintf(progressFormat, uint64(u.question.ID), u.line)
	}
	if u.kind == tool.Ask {
		request.WaitSeconds, request.ExpiresSeconds = pick(r, nil, new(0.0), new(3.0), new(45.0)), new(u.expires.Seconds())
	}
	if u.withdraws {
		request.ExpiresSeconds = new(0.0)
	}
	return request
}

// chooseSpeech lets the agent say more than replies in two histories of five, and turns receipts on in one of five.
func (w *world) chooseSpeech() {
	r := w.dice("speech")
	if r.IntN(5) < 2 {
		w.scope.Features |= feature.Updates | feature.Ask | feature.Notify
	}
	if r.IntN(5) == 0 {
		w.scope.Features |= feature.Receipts
	}
	w.note("all features: %s", w.scope.Features)
}

// speechOf returns what a key stands for. That belongs to the key, so a repeated delivery brings identical calls.
func (w *world) speechOf(kind tool.Kind, eventID string, question *said, n int) *speech {
	key := fmt.Sprint(kind, n)
	if kind == tool.Progress {
		key = ""
	}
	if i := slices.IndexFunc(w.speeches, func(s *speech) bool { return s.eventID == eventID && s.key == key }); i >= 0 {
		return w.speeches[i]
	}
	s := &speech{kind: kind, eventID: eventID, question: question, key: key, topic: uint64(n / 2)}
	if question != nil {
		s.topic += uint64(question.ID)
	}
	r := rand.New(rand.NewPCG(w.seed, s.topic))
	s.parts, s.expires = pick(r, 1, 1, 1, 1, 1, 1, 2, 3), pick(r, 10*time.Second, 2*time.Minute, 8*time.Minute, time.Hour)
	if (kind == tool.Post || kind == tool.Notify) && r.IntN(3) == 0 && (w.has(feature.Media) || r.IntN(8) == 0) {
		s.hasFiles, s.parts = true, pick(r, 0, s.parts, s.parts)
	}
	w.speeches = append(w.speeches, s)
	return s
}

// work is what the agent says about some events beside its reply, before it or after.
func (w *world) work(eventID string, question *said) {
	r := w.dice("work on " + eventID)
	if !w.has(feature.Updates) || r.IntN(3) > 0 {
		return
	}
	for range 1 + r.IntN(3) {
		w.say(w.speechOf(pick(r, tool.Post, tool.Post, tool.Progress, tool.Ask), eventID, question, r.IntN(3)), r)
	}
}

// speakUp comes after each step of the story.
func (w *world) speakUp() {
	r := w.dice("speak up")
	if !w.has(feature.Updates) {
		return
	}
	switch n := r.IntN(100); {
	case n < 10:
		w.say(w.speechOf(pick(r, tool.Notify, tool.Ask), "", nil, r.IntN(8)), r)
	case len(w.speeches) == 0:
		return
	case n < 25:
		w.say(pick(r, w.speeches...), r)
	case n < 32 && len(w.discord.asks) > 0:
		w.discord.click(pick(r, w.discord.asks...), r)
	default:
		return
	}
	// Left to chance, few crashes would fall inside these calls.
	if k, _ := w.anyWorker(r); k != nil && k.fuse == 0 && r.IntN(12) == 0 {
		k.fuse, k.lastEffect, k.freezes, k.downtime = 1+r.IntN(10), pick(r, true, false), r.IntN(3) == 0, upTo(r, time.Minute)
	}
}

// say makes a few calls for a speech: at once or much later, mostly identical ones.
func (w *world) say(s *speech, r *rand.Rand) {
	for range 1 + r.IntN(3) {
		wait := upTo(r, pick(r, 10*time.Millisecond, 10*time.Millisecond, 2*time.Second, 20*time.Second, 10*time.Minute))
		u := utterance{speech: s, withdraws: s.kind == tool.Ask && r.IntN(8) == 0}
		switch n := r.IntN(12); {
		case n == 0 && s.parts > 0 && s.kind != tool.Progress:
			u.version = otherText
		case n == 1 && (s.hasFiles || s.kind == tool.Ask):
			u.version = otherDetail
		}
		w.tasks.Go(func() {
			if pause(w.ctx, wait) {
				w.callSay(u)
			}
		})
	}
}

func (w *world) callSay(u utterance) {
	var k *process
	var open *worker.Worker
	r := w.dice("say", u.eventID, u.key)
	w.locked(func() {
		if k, open = w.anyWorker(r); k == nil {
			return
		}
		if u.began = time.Now(); u.first.IsZero() {
			u.first = u.began
		}
		u.lines++
		u.line, u.tried[u.version], u.withdrawn = u.lines, true, u.withdrawn || u.withdraws
		w.note("agent calls %s: %s, version %d, withdraws %t", k.name, u.speech, u.version, u.withdraws)
	})
	if k == nil {
		return
	}
	receipt, err := tool.Say(context.WithValue(k.life, utteranceKey{}, u), open.Tools(), u.request(r))
	w.mu.Lock()
	defer w.mu.Unlock()
	if k.life.Err() != nil {
		return
	}
	w.note("agent: %s, version %d: %s %s %v, error %v", u.speech, u.version, receipt.Status, receipt.Choice, receipt.MessageIDs, err)
	switch {
	case err != nil:
		w.checkRefusal(u, k, err)
	case u.kind == tool.Progress:
		w.checkProgressReceipt(u, receipt)
	default:
		w.checkSpeechReceipt(u, receipt)
	}
}
