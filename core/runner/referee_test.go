package runner_test

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/runner"
	"github.com/earshot-mcp/earshot/core/tool"
)

// referee holds a history against the runner's promises. Its methods are called under world.mu.
type referee struct {
	w        *world
	seed     uint64
	seen     map[string]int
	notes    map[*post]*note
	running  map[message.ID]*post     // the lead of each conversation's turn
	ended    map[message.ID]time.Time // when its last turn did
	latest   map[message.ID]message.ID
	restored time.Time
}

// note is what the referee knows of a message.
type note struct {
	text    string    // without the tag
	changed time.Time // when it was edited or deleted
	begun   bool      // a turn that holds it was committed
	owed    bool      // it leads a turn, and no restore has forgotten that
	led     time.Time // when the agent last began a turn that it leads
	ran     time.Time // when the agent last got it, other than by /retry
	ranWith *post     // the lead of that turn
	done    bool      // that turn had its reply by the last restore
}

var (
	wordPattern    = regexp.MustCompile(private + `-(\d+)( edited)?`)
	commandPattern = regexp.MustCompile(`(?m)^/(stop|new|retry|status)`)
)

func newReferee(w *world, seed uint64, seen map[string]int) *referee {
	return &referee{
		w: w, seed: seed, seen: seen, notes: map[*post]*note{},
		running: map[message.ID]*post{}, ended: map[message.ID]time.Time{}, latest: map[message.ID]message.ID{},
	}
}

func (r *referee) note(m *post) *note {
	if r.notes[m] == nil {
		r.notes[m] = &note{}
	}
	return r.notes[m]
}

func (r *referee) fault(m *post, what string) {
	r.w.t.Errorf("-seed %d -histories 1: %s, %q in channel %v: %s", r.seed, m.eventID, m.Text, m.Channel, what)
}

// remembered reports whether something has happened since the last restore.
func (r *referee) remembered(at time.Time) bool { return at.After(r.restored) }

func (r *referee) noteRestore() {
	r.seen["restore"]++
	r.restored = time.Now()
	clear(r.latest)
	for _, n := range r.notes {
		n.owed, n.done = false, n.ranWith != nil && n.ranWith.reply != nil
	}
}

func (r *referee) noteCommit(change runner.Change) {
	for _, mark := range change.Marks {
		for _, position := range mark.Work.Messages {
			r.note(r.w.posts[position-1]).begun = true
			r.note(r.w.posts[mark.Position-1]).owed = true
		}
	}
}

func (r *referee) noteEnd(turn runner.Turn) {
	delete(r.running, turn.Conversation)
	r.ended[turn.Conversation] = time.Now()
}

func (r *referee) judgeStart(ctx context.Context, turn runner.Turn) {
	lead := r.w.byEvent[turn.EventID]
	switch {
	case r.running[lead.Channel] != nil:
		r.fault(lead, "two turns of one conversation run")
	case len(r.running) >= 4:
		r.fault(lead, "five turns run")
	case lead.Author == stranger:
		r.fault(lead, "a stranger has started a turn")
	case lead.reply != nil:
		r.fault(lead, "it runs though it is answered")
	case r.remembered(r.note(lead).led):
		r.fault(lead, "its turn has started twice")
	case commandPattern.MatchString(turn.Prompt):
		r.fault(lead, "a command has reached the agent")
	}
	r.running[lead.Channel], r.note(lead).led = lead, time.Now()
	r.judgeRunning(ctx, turn)

	retried := r.note(lead).text == "/retry"
	words := wordPattern.FindAllStringSubmatch(turn.Prompt, -1)
	for _, word := range words {
		index, _ := strconv.Atoi(word[1])
		r.judgeMessage(r.w.posts[index], lead, word[2] != "")
		if !retried {
			r.judgeFirstRun(r.w.posts[index], lead)
		}
	}
	r.count("turn", true)
	r.count("merged turn", len(words) > 1)
	r.count("retried turn", retried)
	r.count("four at once", len(r.running) == 4)
}

func (r *referee) count(what string, happened bool) {
	if happened {
		r.seen[what]++
	}
}

func (r *referee) judgeMessage(m, lead *post, edited bool) {
	r.count("edited message", edited)
	changed := r.note(m).changed
	changedInQueue := changed.After(m.Timestamp.Add(time.Second)) &&
		(changed.Before(r.ended[m.Channel]) || changed.Before(r.w.process.started))
	switch {
	case m.Author == stranger:
		r.fault(m, "a stranger has reached the agent")
	case m.Channel != lead.Channel || m.Message > lead.Message:
		r.fault(m, "its reply goes to the wrong message")
	case changedInQueue && !edited:
		r.fault(m, "it runs as it read before an edit or a deletion")
	}
}

func (r *referee) judgeFirstRun(m, lead *post) {
	n := r.note(m)
	old := r.w.process.started.Sub(m.Timestamp.Time) > 10*time.Minute
	switch {
	case r.remembered(n.ran):
		r.fault(m, "it runs twice without /retry")
	case m.reply != nil, old && n.done:
		r.fault(m, "a restore runs it again")
	case m.Message <= r.latest[m.Channel]:
		r.fault(m, "it runs out of order")
	}
	n.ran, n.ranWith, r.latest[m.Channel] = time.Now(), lead, m.Message
}

// stopAfter returns the first later message of the conversation that has one of the texts, or nil.
func (r *referee) stopAfter(m *post, texts ...string) *post {
	for _, later := range r.w.posts[slices.Index(r.w.posts, m)+1:] {
		if later.Channel == m.Channel && later.Author != stranger && slices.Contains(texts, r.note(later).text) {
			return later
		}
	}
	return nil
}

// editedCommandAfter reports a known limit. A restored runner cannot tell whether the reply to such a message ended a
// turn that held m, and would rather lose m than run it twice.
func (r *referee) editedCommandAfter(m *post) bool {
	return slices.ContainsFunc(r.w.posts, func(later *post) bool {
		return later.Channel == m.Channel && later.Message > m.Message && later.edit == "/status" && later.reply != nil
	})
}

func (r *referee) judgeRunning(ctx context.Context, turn runner.Turn) {
	lead := r.w.byEvent[turn.EventID]
	if stop := r.stopAfter(lead, "/stop", "/new"); stop != nil && stop.Timestamp.Before(time.Now()) && ctx.Err() == nil {
		r.fault(lead, "it runs after "+stop.Text)
	}
}

func (r *referee) judgeVerdict(input string, verdict runner.Verdict) {
	r.count("allowed permission", verdict == runner.Allow)
	clicked := slices.ContainsFunc(r.w.questions, func(q *question) bool {
		return q.choice == "Allow" && strings.Contains(q.Content, input)
	})
	if verdict != runner.Deny && !clicked {
		r.w.t.Errorf("-seed %d -histories 1: allowed without a click: %s", r.seed, input)
	}
}

func (r *referee) judgeReply(m *post) {
	text, n := m.replied(), r.note(m)
	r.count("reply that says interrupted", strings.Contains(text, "interrupted"))
	r.count("reply that says stopped", strings.Contains(text, "was stopped"))
	running := r.running[m.Channel]
	switch {
	case m.Author == stranger:
		r.fault(m, "a stranger got a reply")
	case running == m, running != nil && running.Message < m.Message && (n.text == "/stop" || n.text == "/new"):
		r.fault(m, "its reply has come while the agent still runs")
	case strings.Contains(text, " answer to ") && !strings.Contains(text, " answer to "+m.eventID) && n.text != "/retry":
		r.fault(m, "it got the answer to another message")
	}
	for _, q := range r.w.questions {
		if q.open() && strings.Contains(q.Content, m.eventID) && r.remembered(q.expires.Add(-q.Lifetime())) {
			r.fault(m, "its ask is still open")
		}
	}
}

func (r *referee) pending() int {
	items, _ := r.w.journal.Pending(0, len(r.w.posts))
	return len(items)
}

func (r *referee) judgeEnd() {
	if n := r.pending(); n > 0 || len(r.running) > 0 || r.w.secondReplies > 0 && r.restored.IsZero() {
		r.w.t.Errorf("-seed %d -histories 1: %d items are pending, %d turns run, and %d second replies were tried",
			r.seed, n, len(r.running), r.w.secondReplies)
	}
	for _, q := range r.w.questions {
		r.count("ask withdrawn", q.status == tool.Expired)
		if q.open() && r.remembered(q.expires.Add(-q.Lifetime())) {
			r.w.t.Errorf("-seed %d -histories 1: an ask stays open: %s", r.seed, q.Content)
		}
	}
	for _, m := range r.w.posts {
		n := r.note(m)
		switch {
		case m.reply != nil || m.Author == stranger:
		case n.owed || r.remembered(n.led):
			r.fault(m, "its turn has no reply")
		case slices.Contains([]string{"/stop", "/new", "/status"}, n.text):
			r.fault(m, "the command has no reply")
		case !r.restored.IsZero() && r.editedCommandAfter(m):
		case !n.begun && !m.deleted && r.stopAfter(m, "/stop", "/new", "stop") == nil:
			r.fault(m, "it is lost")
		}
	}
}
