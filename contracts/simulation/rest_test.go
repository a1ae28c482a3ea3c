package simulation

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

const restLatency = 120 * time.Millisecond

// changes are the first words of the labels of the calls that alter a message.
var changes = []string{"Edit", "Delete", "React", "Unreact", "AnswerClick"}

func verb(label string) string {
	word, _, _ := strings.Cut(label, " ")
	return word
}

// api is a process's way to Discord.
type api struct{ *process }

// request is a call that needs no permission.
func request[T any](ctx context.Context, k api, label string, effect func(*discord) T) (T, error) {
	return requestIn(ctx, k, 0, open, label, effect)
}

// requestIn is one call to Discord, which may fail before or after its effect. It needs a level of access
// to a channel, or a better one.
func requestIn[T any](
	ctx context.Context, k api, channel message.ID, needs level, label string, effect func(*discord) T,
) (result T, err error) {
	w, d := k.w, k.w.discord
	var date time.Time
	asked := k.process.Now()
	err = k.call(ctx, label, restLatency, func() error {
		if time.Now().Before(d.blockedUntil) {
			w.count("edge block")
			date = time.Now()
			return &message.Fault{Kind: message.Unreached, Status: 403}
		}
		r := k.dice("fault of " + label)
		if time.Now().After(d.faultsUntil) || r.Float64() >= d.faultShare {
			date = time.Now()
			if refusal := d.refusal(channel, needs); refusal != nil {
				return refusal
			}
			result = effect(d)
			return nil
		}
		fault := &message.Fault{Kind: message.Uncertain, Status: 502}
		switch sending, n := strings.HasPrefix(label, "Send"), r.IntN(10); {
		case n < 2:
			fault = &message.Fault{Kind: message.RateLimited, Status: 429, Wait: upTo(r, pick(r, time.Second, time.Minute))}
			w.count("429")
		case n < 3:
			fault = &message.Fault{Kind: message.Unreached, Detail: "no connection"}
		case n < 4 && sending:
			fault = &message.Fault{Kind: message.Refused, Status: 403, Code: 50013}
		case n < 8 && sending && d.refusal(channel, needs) == nil:
			effect(d)
			w.count("send failed after its effect")
		case n < 7 && slices.Contains(changes, verb(label)) && d.refusal(channel, needs) == nil:
			effect(d)
			w.count("change failed after its effect")
		}
		w.note("%s fails: %v", label, fault)
		return fault
	})
	if err == nil || message.FaultOf(err).Kind == message.Uncertain {
		// The answer travels too, so the world can change under it.
		time.Sleep(upTo(k.dice("answer to "+label), restLatency))
		k.await(label)
	}
	if !date.IsZero() {
		k.skew.Observe(date.Truncate(time.Second), asked, k.process.Now())
	}
	return result, err
}

// lookUp is a call without whose answer a worker may be unable to judge a message.
func lookUp[T any](ctx context.Context, k api, channel message.ID, needs level, label string, effect func(*discord) T) (T, error) {
	result, err := requestIn(ctx, k, channel, needs, label, effect)
	if err != nil {
		k.w.locked(func() { k.w.discord.failedLookup = time.Now() })
	}
	return result, err
}

func (k api) Send(ctx context.Context, out message.Outgoing) (message.ID, error) {
	by, _ := ctx.Value(utteranceKey{}).(utterance)
	label := "Send to " + cmp.Or(out.Answers, out.Channel).String()
	if by.speech != nil {
		label += " " + by.key
	}
	// It is the reference that needs the permission to read history.
	needs := pastless
	if out.Answers != 0 {
		needs = open
	}
	id, err := requestIn(ctx, k, out.Channel, needs, label, func(d *discord) message.ID { return d.post(k.process, out, by) })
	if err != nil && by.speech != nil && message.FaultOf(err).Kind == message.Refused {
		k.w.locked(func() { by.refused = true })
	}
	return id, err
}

func (k api) After(ctx context.Context, channel, after message.ID) ([]message.Message, error) {
	return requestIn(ctx, k, channel, pastless, "After "+after.String()+" in "+channel.String(), func(d *discord) []message.Message {
		page := d.history(channel, after)
		page = page[:min(len(page), message.PageSize)]
		d.served(page)
		return page
	})
}

func (k api) Latest(ctx context.Context, channel message.ID, limit int) ([]message.Message, error) {
	return requestIn(ctx, k, channel, pastless, "Latest in "+channel.String(), func(d *discord) []message.Message {
		page := d.history(channel, 0)
		slices.Reverse(page)
		return page[:min(len(page), limit)]
	})
}

func (k api) Place(ctx context.Context, channel message.ID) (message.Place, error) {
	return lookUp(ctx, k, channel, pastless, "Place "+channel.String(), func(d *discord) message.Place { return d.place(channel) })
}

func (k api) Venue(ctx context.Context, channel message.ID) (message.Venue, error) {
	return lookUp(ctx, k, channel, pastless, "Venue "+channel.String(), func(d *discord) message.Venue { return d.venue(channel) })
}

func (k api) Message(ctx context.Context, channel, id message.ID) (message.Message, error) {
	page, err := lookUp(ctx, k, channel, open, "Message "+id.String(), func(d *discord) []message.Message {
		d.fetched(id)
		return d.history(channel, id-1)
	})
	switch {
	case err != nil:
		return message.Message{}, err
	case len(page) == 0 || page[0].ID != id:
		return message.Message{}, &message.Fault{Kind: message.Refused, Status: 404, Code: 10008}
	}
	return page[0], nil
}

// Download needs no permission, since a file's address is signed. Every file is one letter over and over.
func (k api) Download(ctx context.Context, file message.Attachment, _, length int64) (io.ReadCloser, error) {
	return request(ctx, k, "Download "+file.ID.String(), func(*discord) io.ReadCloser {
		return io.NopCloser(strings.NewReader(strings.Repeat("x", int(length))))
	})
}

func (k api) Direct(ctx context.Context, person message.ID) (message.Channel, error) {
	return request(ctx, k, "Direct", func(d *discord) message.Channel {
		if person != authorID {
			d.w.breach("destination: the bot opened a DM with %s", person)
		}
		dm := message.Channel{ID: dmID}
		for _, m := range d.messages {
			if m.Channel == dmID {
				dm.Last = m.ID
			}
		}
		return dm
	})
}

func (k api) Roles(ctx context.Context, guild message.ID) (map[message.ID]message.Permissions, error) {
	return request(ctx, k, "Roles", func(*discord) map[message.ID]message.Permissions {
		return map[message.ID]message.Permissions{guild: message.ViewChannel | message.ReadHistory}
	})
}

func (k api) MemberRoles(ctx context.Context, _, _ message.ID) ([]message.ID, error) {
	return request(ctx, k, "MemberRoles", func(*discord) []message.ID { return nil })
}

func (k api) Channels(ctx context.Context, _ message.ID) ([]message.Channel, error) {
	return request(ctx, k, "Channels", func(d *discord) []message.Channel {
		d.surveys = append(d.surveys, time.Now())
		return d.list(func(c *message.Channel) bool { return c.Parent == 0 })
	})
}

func (k api) ActiveThreads(ctx context.Context, _ message.ID) ([]message.Channel, error) {
	return request(ctx, k, "ActiveThreads", func(d *discord) []message.Channel {
		return d.list(func(c *message.Channel) bool { return c.Parent != 0 && c.Archived.IsZero() })
	})
}

func (k api) ArchivedThreads(ctx context.Context, channel message.ID, private bool, _ message.Channel) (message.Threads, error) {
	return requestIn(ctx, k, channel, open, "ArchivedThreads of "+channel.String(), func(d *discord) message.Threads {
		threads := d.list(func(c *message.Channel) bool { return !private && c.Parent == channel && !c.Archived.IsZero() })
		slices.SortFunc(threads, func(a, b message.Channel) int { return b.Archived.Compare(a.Archived) })
		return message.Threads{Threads: threads}
	})
}

func (k api) Type(ctx context.Context, channel message.ID) error {
	_, err := requestIn(ctx, k, channel, pastless, "Type in "+channel.String(), func(d *discord) bool {
		d.w.count("typing")
		return true
	})
	return err
}
