package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/earshot-mcp/earshot/core/message"
)

var (
	errReconnect   = errors.New("asked to reconnect (op 7)")
	errInvalidated = errors.New("the session was declared invalid (op 9)")
	errSessionOver = fmt.Errorf("%w", errInvalidated) // and cannot be resumed
)

// session is what READY tells, and how far it has been read.
type session struct {
	ID  string `json:"session_id"`
	URL string `json:"resume_gateway_url"`
	Bot wireID `json:"user"`

	sequence  int64 // of the last event that was handled to the end
	resumes   int   // how often Resume was sent since it was last up
	unreached int   // attempts in a row that did not get as far as Resume
}

// connection speaks the gateway's protocol on one link.
type connection struct {
	*gateway
	link     *link
	upSince  time.Time
	received atomic.Int64 // the sequence number for heartbeats
	caughtUp bool         // READY or RESUMED has been read; only the reader uses it
}

// run returns why the connection ended.
func (c *connection) run(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	alive, end := context.WithCancelCause(ctx)
	background.Go(func() {
		<-alive.Done()
		c.link.close(ctx.Err() != nil)
	})

	interval, err := c.greet()
	next := func() (frame, error) { return c.receive(alive) }
	if err == nil {
		background.Go(func() { end(c.link.keepAlive(alive, interval, c.heartbeat)) })
		if c.listener.Click != nil {
			// A click cannot wait for the callbacks of the events before it, so the reader runs ahead of them.
			ahead, read := newBacklog(c.backlogSize), next
			background.Go(func() { ahead.fill(alive, read) })
			next = ahead.take
		}
	}
	for err == nil {
		var f frame
		if f, err = next(); err == nil {
			err = ctx.Err() // frames can still be buffered after the end
		}
		if err == nil {
			err = c.handle(f)
		}
	}
	if errors.Is(err, errSessionOver) {
		c.session = nil
	}
	end(err)
	return context.Cause(alive)
}

// receive returns the next dispatch, and does what cannot wait for its turn. It may run beside handle.
func (c *connection) receive(ctx context.Context) (f frame, err error) {
	if !c.caughtUp {
		c.link.expect(true) // a replay may take long, as long as it moves
	}
	for f.Op = opHello; f.Op != opDispatch; {
		if f, err = c.next(); err != nil {
			return f, err
		}
	}
	if err := ctx.Err(); err != nil {
		return f, err
	}
	c.received.Store(f.Sequence)
	switch {
	case f.Event == "READY" || f.Event == "RESUMED":
		c.caughtUp = true
		c.link.expect(false)
	case f.Event == eventInteraction && c.listener.Click != nil:
		c.tellClick(f)
	}
	return f, nil
}

func (c *connection) tellClick(f frame) {
	var w wireInteraction
	decodeSound(f.Data, &w)
	if click, ok := w.click(); ok {
		c.listener.Click(click)
	} else if !w.Type.known() || w.Type.value == interactionClick {
		c.skipped(f)
	}
}

func (c *connection) skipped(f frame) {
	c.log.Warn("gateway event skipped: it is not in the documented form", "event", f.Event, "sequence", f.Sequence)
}

// next returns the next Hello or dispatch. The other ops can come at any time, and end here.
func (c *connection) next() (frame, error) {
	for {
		f, err := c.link.read()
		if err != nil {
			return f, err
		}
		switch f.Op {
		case opHello, opDispatch:
			return f, nil
		case opHeartbeat:
			if err := c.heartbeat(); err != nil {
				return f, err
			}
		case opReconnect:
			return f, errReconnect
		case opInvalidSession:
			if resumable := string(f.Data) == "true"; !resumable {
				return f, errSessionOver
			}
			return f, errInvalidated
		}
	}
}

// greet answers Hello with Resume or Identify, and returns the heartbeat interval.
func (c *connection) greet() (time.Duration, error) {
	c.link.expect(true)
	f, err := c.next()
	if err != nil {
		return 0, err
	}
	var hello struct {
		Milliseconds int32 `json:"heartbeat_interval"`
	}
	if f.Op != opHello || json.Unmarshal(f.Data, &hello) != nil || hello.Milliseconds <= 0 {
		return 0, errUnreadableFrame
	}
	if c.session != nil {
		err = c.resume()
	} else {
		err = c.identify()
	}
	return time.Duration(hello.Milliseconds) * time.Millisecond, err
}

func (c *connection) identify() error {
	type properties struct {
		OS      string `json:"os"`
		Browser string `json:"browser"`
		Device  string `json:"device"`
	}
	intents := discordgo.IntentDirectMessages
	if c.listener.Guild != 0 {
		intents |= discordgo.IntentGuilds | discordgo.IntentGuildMessages
	}
	if c.content.asked {
		intents |= discordgo.IntentMessageContent
	}
	c.identified = time.Now()
	return write(c.link, opIdentify, struct {
		Token      string           `json:"token"`
		Intents    discordgo.Intent `json:"intents"`
		Properties properties       `json:"properties"`
	}{c.api.Token, intents, properties{runtime.GOOS, "earshot", "earshot"}})
}

func (c *connection) resume() error {
	c.session.resumes++
	c.session.unreached = 0
	c.received.Store(c.session.sequence)
	return write(c.link, opResume, struct {
		Token    string `json:"token"`
		Session  string `json:"session_id"`
		Sequence int64  `json:"seq"`
	}{c.api.Token, c.session.ID, c.session.sequence})
}

func (c *connection) heartbeat() error {
	var last *int64 // null before the first event
	if n := c.received.Load(); n != 0 {
		last = &n
	}
	return write(c.link, opHeartbeat, last)
}

func (c *connection) handle(f frame) error {
	if f.Event == "READY" {
		var ready session
		if json.Unmarshal(f.Data, &ready) != nil || ready.ID == "" || ready.Bot.ID == 0 {
			return errUnreadableFrame
		}
		c.session = &ready
		c.directory.bot.Store(uint64(ready.Bot.ID))
	}
	if c.session == nil {
		return errUnreadableFrame
	}
	if !c.dispatch(f) {
		c.skipped(f)
	}
	c.session.sequence = f.Sequence
	return nil
}

// dispatch reports whether the event could be read.
func (c *connection) dispatch(f frame) bool {
	switch f.Event {
	case "READY", "RESUMED":
		c.up(f.Event == "RESUMED")
	case "GUILD_CREATE", "GUILD_UPDATE", "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE", "THREAD_LIST_SYNC":
		var guild wireGuild
		decodeSound(f.Data, &guild)
		c.directory.learnGuild(guild)
		return guild.ID != 0 || f.Event != "GUILD_CREATE"
	case "CHANNEL_CREATE", "THREAD_CREATE", "THREAD_UPDATE":
		var channel wireChannel
		if !decodeSound(f.Data, &channel) || channel.ID == 0 {
			return false
		}
		c.directory.learnVenue(message.ID(channel.ID), channel.Type)
	case "MESSAGE_UPDATE":
		if c.listener.Edit == nil {
			return true
		}
		m, partial, ok := decodeEdit(f.Data, &c.directory)
		if ok {
			c.listener.Edit(m, partial)
		}
		return ok
	case eventMessage:
		if f.message == nil {
			return false
		}
		if c.listener.Message != nil {
			c.listener.Message(f.message.gatewayMessage(&c.directory))
		}
	}
	return true
}

func (c *connection) up(resumed bool) {
	c.upSince, c.session.resumes = time.Now(), 0
	c.contentSettled()
	c.log.Info("gateway up", "resumed", resumed)
	if c.listener.Up != nil {
		c.listener.Up(resumed)
	}
}
