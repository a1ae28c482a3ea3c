package backfill

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/message"
)

// survey is a guild's channels and the bot's standing in them.
type survey struct {
	bot      message.Member
	channels []message.Channel
}

// walkGuild costs four requests when all is quiet. It reports whether it looked at archived threads.
func (p *pass) walkGuild(ctx context.Context) (thorough bool, err error) {
	s, err := p.survey(ctx)
	if refused(err) {
		p.Logger.Warn("cannot list MCP_EVENTS_GUILD_ID; is the bot a member?", "error", err)
		return true, p.visitVanished(ctx)
	}
	if err != nil {
		return false, err
	}
	var channels []conversation
	for _, channel := range s.channels {
		if channel.HoldsMessages() || channel.HoldsThreads() {
			channels = append(channels, s.conversation(channel, channel))
		}
	}
	if err := p.visitActive(ctx, s, channels); err != nil {
		return false, err
	}
	if err := p.visitVanished(ctx); err != nil {
		return false, err
	}
	// Just after the first start there is nothing in the archives that a later pass would not find.
	if !p.since.outage || p.started.Sub(p.born) < time.Minute && p.since.session <= 1 {
		return false, nil
	}

	if err := p.flush(ctx); err != nil {
		return false, err
	}
	for _, channel := range s.channels {
		if err := p.note(p.visitArchives(ctx, s, channel)); err != nil {
			return false, err
		}
	}
	// A thread that was revived meanwhile has been in neither list.
	if err := p.visitActive(ctx, s, nil); err != nil {
		return false, err
	}
	return true, p.visitShown(ctx)
}

// visitShown reads the archives of channels that were shown to the bot again just after the survey.
func (p *pass) visitShown(ctx context.Context) error {
	if len(p.strays) == 0 {
		return nil
	}
	s, err := p.survey(ctx)
	if refused(err) {
		return nil // the bot has left the guild, which the next pass reports
	}
	for _, channel := range s.channels {
		if err == nil && p.strays[channel.ID] {
			err = p.visitArchives(ctx, s, channel)
		}
	}
	return err
}

func (p *pass) survey(ctx context.Context) (s survey, err error) {
	guild := p.Scope.Guild
	s.bot = message.Member{ID: p.Scope.Bot, Guild: guild}
	s.channels, err = ask(ctx, p, func() ([]message.Channel, error) { return p.Discord.Channels(ctx, guild) })
	if err == nil {
		s.bot.Roles, err = ask(ctx, p, func() (map[message.ID]message.Permissions, error) { return p.Discord.Roles(ctx, guild) })
	}
	if err == nil {
		s.bot.Holds, err = ask(ctx, p, func() ([]message.ID, error) { return p.Discord.MemberRoles(ctx, guild, s.bot.ID) })
	}
	return s, err
}

// visitActive reads some channels and all active threads.
func (p *pass) visitActive(ctx context.Context, s survey, channels []conversation) error {
	threads, err := ask(ctx, p, func() ([]message.Channel, error) { return p.Discord.ActiveThreads(ctx, p.Scope.Guild) })
	if err != nil {
		return err
	}
	parents := map[message.ID]message.Channel{}
	for _, channel := range s.channels {
		parents[channel.ID] = channel
	}
	for _, thread := range threads {
		delete(p.strays, thread.ID)
		channels = append(channels, s.conversation(thread, parents[thread.Parent]))
	}
	return p.visitAll(ctx, channels)
}

// visitArchives reads the threads of a channel that were archived since the last thorough pass.
func (p *pass) visitArchives(ctx context.Context, s survey, channel message.Channel) error {
	if !channel.HoldsThreads() || !s.bot.CanRead(channel) {
		return nil
	}
	err := p.visitArchive(ctx, s, channel, false)
	if err == nil && channel.Type == message.TextChannel {
		err = p.visitArchive(ctx, s, channel, true)
	}
	return err
}

func (p *pass) visitArchive(ctx context.Context, s survey, channel message.Channel, private bool) error {
	start := min(p.marks[0].Last, p.editedAfter())
	for last := (message.Channel{}); ; {
		if err := p.serveWaiting(ctx); err != nil {
			return err
		}
		page, err := ask(ctx, p, func() (message.Threads, error) { return p.Discord.ArchivedThreads(ctx, channel.ID, private, last) })
		if refused(err) {
			// The channel has gone or closed since the survey.
			return p.gap(ctx, channel.ID, 0, "Discord refuses its archived threads")
		}
		var moved []conversation
		for _, last = range page.Threads {
			delete(p.strays, last.ID)
			if last.Last > start {
				moved = append(moved, s.conversation(last, channel))
			}
		}
		if err == nil {
			err = p.visitAll(ctx, moved)
		}
		// Private threads come in the order of their ids, which says nothing of when they moved.
		if err != nil || !page.More || len(page.Threads) == 0 || !private && last.Archived.Before(start.Time()) {
			return err
		}
	}
}

func (s survey) conversation(channel, parent message.Channel) conversation {
	c := conversation{
		id: channel.ID, last: channel.Last, venue: message.InChannel,
		visible: s.bot.In(parent).Has(message.ViewChannel), readable: s.bot.CanRead(parent),
		forum: channel.HoldsThreads() && !channel.HoldsMessages(),
	}
	if channel.ID != parent.ID { // a channel's own parent is only its category
		c.parent, c.venue = channel.Parent, message.InThread
	}
	return c
}
