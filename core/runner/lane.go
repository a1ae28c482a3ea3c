package runner

import (
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

const maxBatch = 100 // messages in one turn

// lane is one conversation's queue, turn and replies. Without Chat all conversations share one.
type lane struct {
	*runner
	channel      message.ID
	conversation Conversation
	queue        []entry // a message stays here until its turn has begun
	turn         *turn
	outgoing     []outgoing // the first is being sent
}

// entry stands for an item, whose text stays in the journal until its turn.
type entry struct {
	position int64
	eventID  string
	kind     kind
	due      time.Time
	arrived  time.Time
	late     bool // it is part of a backlog
}

func (r *runner) laneOf(channel message.ID) *lane {
	if !r.Chat {
		channel = 0
	}
	if l := r.lanes[channel]; l != nil {
		return l
	}
	l := &lane{runner: r, channel: channel}
	r.lanes[channel] = l
	if r.Chat {
		var err error
		if l.conversation, err = r.Journal.Conversation(channel); err != nil {
			r.broken = true // a commit would replace the session that could not be read
			r.unreadable(err)
		}
	}
	return l
}

func (l *lane) due() time.Time { return l.queue[len(l.queue)-1].due }

// batchSize returns how many messages at the head of the queue make the next turn.
func (l *lane) batchSize() int {
	n := 1
	for l.Chat && n < min(len(l.queue), maxBatch) && l.queue[0].kind.merges() && l.queue[n].kind.merges() {
		n++
	}
	return n
}

// store commits marks, replies and the conversation as one, and then sends the replies.
func (l *lane) store(marks []Mark, replies ...outgoing) bool {
	change := Change{Marks: marks}
	for _, out := range replies {
		change.Marks = append(change.Marks, Mark{Position: out.position, Work: out.work})
	}
	if l.Chat {
		change.Channel, change.Conversation = l.channel, new(l.conversation)
	}
	if !l.commit(change) {
		return false
	}
	for _, out := range replies {
		l.dispatch(out)
	}
	return true
}

// cutShort returns the reply to a turn that will bring no answer, and leaves the turn to /retry.
func (l *lane) cutShort(lead entry, work Work, line string) outgoing {
	l.conversation.Retry = &Retry{Messages: work.Messages}
	if work.Forgot {
		line += "\n" + forgotNote
	}
	work.Reply = &Reply{Text: line}
	return outgoing{entry: lead, work: work}
}

func positions(entries []entry) []int64 {
	list := make([]int64, len(entries))
	for i, e := range entries {
		list[i] = e.position
	}
	return list
}
