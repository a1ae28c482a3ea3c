package runner

import "slices"

// retry obeys /retry. That goes through the queue like a message, since it may start a turn.
func (t *turn) retry(command reading) {
	t.mu.Lock()
	retry := t.conversation.Retry
	t.mu.Unlock()
	switch {
	case retry == nil:
		t.answerRetry(command, nil, Reply{Text: nothingToRetry})
	case retry.Unsent != 0:
		t.resend(command, retry.Unsent)
	default:
		t.runAgain(command, retry.Messages)
	}
}

func (t *turn) answerRetry(command reading, marks []Mark, reply Reply) {
	t.dequeue(func() {
		t.settled, t.conversation.Retry = true, nil
		t.store(marks, outgoing{entry: command.entry, work: Work{Reply: &reply}})
	})
}

func (t *turn) resend(command reading, position int64) {
	item, _, err := t.Journal.Item(position)
	if err != nil {
		t.unreadable(err)
		return
	}
	reply := Reply{Text: nothingToRetry}
	if item.Work.Reply != nil {
		reply = *item.Work.Reply
		if reply.Resent { // it has failed twice, and its files are the likeliest cause
			reply = reply.withoutFiles()
		}
		reply.Resent = true
	}
	t.answerRetry(command, closing(position), reply)
}

func (t *turn) runAgain(command reading, positions []int64) {
	entries := make([]entry, len(positions))
	for i, position := range positions {
		entries[i].position = position
	}
	messages, err := t.readAll(t.ctx, entries)
	if err != nil {
		return
	}
	messages = slices.DeleteFunc(messages, func(m reading) bool {
		kind := classify(m.Payload) // an edit may have made it a command, which the agent never gets
		return m.gone || !t.allows(m.name, m.Author) || !kind.merges() && kind != agentCommand
	})
	if len(messages) == 0 {
		t.answerRetry(command, nil, Reply{Text: "There is nothing to retry: the message of that turn is gone."})
		return
	}
	t.converse(command, messages)
}
