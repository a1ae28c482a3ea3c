package runner_test

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/tool"
)

// post is a message in Discord, and what the server has recorded about it.
type post struct {
	inbox.Payload // as it was written
	name, eventID string
	quoted        *tool.Quote
	edit          string
	deleted       bool
	forgotten     bool // the server's retention has passed

	reply    *tool.SayRequest
	status   tool.Status
	progress []string
	posts    []string
}

// question is an ask in the author's DM.
type question struct {
	tool.SayRequest
	status  tool.Status
	choice  string
	expires time.Time
	ended   chan struct{}
}

func (q *question) open() bool { return q.status == tool.Pending && time.Now().Before(q.expires) }

func (q *question) end(status tool.Status, choice string) {
	if q.open() {
		q.status, q.choice = status, choice
		close(q.ended)
	}
}

var errOutage = errors.New("connection refused")

// call makes one request of the server. The runner can die before its effect, or after it.
func call[T any](ctx context.Context, p *process, effect func() (T, error)) (result T, err error) {
	if p.latency != nil {
		sleep(ctx, p.latency())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := cmp.Or(ctx.Err(), p.step(), p.outage); err != nil {
		return result, err
	}
	result, err = effect()
	if lost := cmp.Or(p.step(), p.loseAnswer()); lost != nil {
		return *new(T), lost
	}
	return result, err
}

func (p *process) Context(ctx context.Context, request tool.ContextRequest) (tool.Conversation, error) {
	return call(ctx, p, func() (tool.Conversation, error) {
		p.reads++
		m := p.byEvent[request.EventID]
		if m.forgotten {
			return tool.Conversation{}, tool.Refuse(tool.EventNotFound, "no such event")
		}
		current := tool.Current{Deleted: m.deleted}
		if !m.deleted {
			current.Message = &tool.Message{Text: cmp.Or(m.edit, m.Text), Edited: m.edit != "", Extras: m.Extras, Quoted: m.quoted}
		}
		return tool.Conversation{EventMessage: current, Answered: new(m.reply != nil)}, p.lacks("context")
	})
}

// Attachment hands a file over in pieces of eight bytes.
func (p *process) Attachment(ctx context.Context, request tool.AttachmentRequest) (tool.Piece, error) {
	return call(ctx, p, func() (piece tool.Piece, _ error) {
		piece.Data = []byte(p.attachments[request.AttachmentID][int(request.Offset):])
		if len(piece.Data) > 8 {
			piece.Data, piece.Next = piece.Data[:8], new(int64(request.Offset)+8)
		}
		return piece, p.lacks("media")
	})
}

func (p *process) Say(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	if err := request.Validate(); err != nil {
		p.t.Errorf("a malformed %s: %v", request.Kind, err)
		return tool.Receipt{}, err
	}
	var asked *question
	receipt, err := call(ctx, p, func() (tool.Receipt, error) {
		if err := p.lacks(string(request.Kind)); err != nil {
			return tool.Receipt{}, err
		}
		switch m := p.byEvent[request.EventID]; request.Kind {
		case tool.Reply:
			return p.takeReply(m, request)
		case tool.Ask:
			asked = p.takeAsk(request)
			return tool.Receipt{Status: asked.status, Choice: asked.choice}, nil
		case tool.Progress:
			m.progress = append(m.progress, request.Content)
		default:
			m.posts = append(m.posts, request.Content)
		}
		return tool.Receipt{Status: tool.Sent}, nil
	})
	if err != nil || receipt.Status != tool.Pending || request.Wait() == 0 {
		return receipt, err
	}
	select {
	case <-asked.ended:
	case <-time.After(request.Wait()):
	case <-ctx.Done():
	}
	request.WaitSeconds = new(0.0)
	return p.Say(ctx, request)
}

func (w *world) lacks(feature string) error {
	if w.off[feature] {
		return tool.Refuse(tool.ScopeRejected, "%s is off", feature)
	}
	return nil
}

func (w *world) takeReply(m *post, request tool.SayRequest) (tool.Receipt, error) {
	if err := w.lacks("media"); err != nil && len(request.Files) > 0 {
		return tool.Receipt{}, err
	}
	if m.reply == nil {
		m.reply, m.status = &request, cmp.Or(m.status, tool.Sent)
		w.onReply(m)
	} else if !reflect.DeepEqual(*m.reply, request) {
		w.secondReplies++
		return tool.Receipt{}, tool.Refuse(tool.ReplyChanged, "it has another reply")
	}
	return tool.Receipt{Status: m.status}, nil
}

func (w *world) takeAsk(request tool.SayRequest) *question {
	for _, q := range w.questions {
		if q.Key == request.Key {
			if request.Lifetime() == 0 {
				q.end(tool.Expired, "")
			} else if q.status == tool.Pending && !q.open() {
				q.status = tool.Expired
			}
			return q
		}
	}
	if request.Lifetime() == 0 {
		return &question{status: tool.Expired}
	}
	q := &question{SayRequest: request, status: tool.Pending, expires: time.Now().Add(request.Lifetime()), ended: make(chan struct{})}
	w.questions = append(w.questions, q)
	return q
}
