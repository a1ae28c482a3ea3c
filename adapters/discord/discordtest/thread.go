package discordtest

import (
	"cmp"
	"time"
)

// Thread describes a thread to make. The zero value is an active public thread
// under the default channel.
type Thread struct {
	ParentID string
	Name     string
	// From is the id of a message to make the thread from. The thread takes that id and
	// that message's channel as its parent, and begins with an empty message of type 21.
	From string
	// Private hides the thread from the bot until it has Joined or is mentioned there.
	Private  bool
	Joined   bool
	Archived bool
	Locked   bool
	Silent   bool      // send no THREAD_CREATE
	At       time.Time // when it was made; zero is now
}

// AddThread makes a thread and returns its id. A user's post in an archived
// thread makes it active again.
func (s *Server) AddThread(spec Thread) string {
	s.lock()
	defer s.unlock()
	if spec.From == "" {
		return s.addThread(spec).id
	}
	origin := mustFind(s.messages, "message", spec.From)
	if origin.hasThread {
		panic("discordtest: message " + origin.ID + " has a thread already")
	}
	spec.ParentID, origin.hasThread = origin.ChannelID, true
	c := s.addThread(spec)
	silent := spec.Silent || spec.Archived
	s.post(c, s.newID(spec.At), Post{Type: typeThreadStarter, ReplyTo: origin.ID, At: spec.At, Silent: silent})
	s.setArchived(c, spec.Archived, spec.At) // the first message woke it
	if !silent {
		s.dispatchUpdate(origin, "flags")
	}
	return c.id
}

func (s *Server) addThread(spec Thread) *channel {
	parent := s.guildChannel(cmp.Or(spec.ParentID, s.ChannelID))
	if !parent.kind.holdsThreads() {
		panic("discordtest: channel " + parent.id + " cannot hold threads")
	}
	c := &channel{
		id: cmp.Or(spec.From, s.newID(spec.At)), name: cmp.Or(spec.Name, "thread"), kind: PublicThread,
		guild: parent.guild, parent: parent, joined: spec.Joined, locked: spec.Locked,
	}
	switch {
	case spec.Private:
		c.kind = PrivateThread
	case parent.kind == Announcement:
		c.kind = AnnouncementThread
	}
	s.setArchived(c, spec.Archived, spec.At)
	s.channels[c.id] = c
	parent.threads = append(parent.threads, c)
	c.guild.threads = append(c.guild.threads, c)
	if parent.kind.isForum() {
		parent.advance(c.id)
	}
	if !spec.Silent && !spec.Archived {
		s.dispatchThread("THREAD_CREATE", c)
	}
	return c
}

// AddForumPost makes a thread in a forum or media channel together with its
// first message, whose ID and ChannelID are both the thread's id.
func (s *Server) AddForumPost(forumID string, first Post) Message {
	s.lock()
	defer s.unlock()
	if !s.guildChannel(forumID).kind.isForum() {
		panic("discordtest: channel " + forumID + " is not a forum")
	}
	c := s.addThread(Thread{ParentID: forumID, Name: "post", Silent: first.Silent, At: first.At})
	return s.post(c, c.id, first).Message
}

// ArchiveThread archives a thread now.
func (s *Server) ArchiveThread(id string) {
	s.updateThread(id, func(c *channel) { s.setArchived(c, true, time.Time{}) })
}

// LockThread makes a thread refuse the bot's messages with 160005.
func (s *Server) LockThread(id string) {
	s.updateThread(id, func(c *channel) { c.locked = true })
}

func (s *Server) updateThread(id string, change func(*channel)) {
	s.lock()
	defer s.unlock()
	c := s.guildChannel(id)
	if !c.kind.isThread() {
		panic("discordtest: channel " + id + " is not a thread")
	}
	change(c)
	s.dispatchThread("THREAD_UPDATE", c)
}

// setArchived spreads timestamps over microseconds, because paging by time
// would skip threads that share a timestamp.
func (s *Server) setArchived(c *channel, archived bool, at time.Time) {
	stamp := timeOf(s.newID(at))
	if at.IsZero() {
		if !stamp.After(s.lastArchive) {
			stamp = s.lastArchive.Add(time.Microsecond)
		}
		s.lastArchive = stamp
	} else {
		stamp = stamp.Add(time.Duration(s.ids.dated%1000) * time.Microsecond)
	}
	c.archived, c.archiveChanged = archived, stamp
}

// wake applies what a new message does to its thread.
func (s *Server) wake(c *channel, m *message) {
	event := ""
	if c.archived {
		s.setArchived(c, false, m.spec.At)
		event = "THREAD_UPDATE"
	}
	if !c.joined && s.concernsBot(m) {
		c.joined = true
		if c.kind == PrivateThread {
			event = "THREAD_CREATE"
		}
	}
	if event != "" && !m.spec.Silent {
		s.dispatchThread(event, c)
	}
}

func (s *Server) dispatchThread(event string, c *channel) {
	if s.can(c, ViewChannel) {
		s.dispatch(intentGuilds, event, s.wireChannel(c))
	}
}

func (s *Server) activeThreads(threads []*channel) []*channel {
	var active []*channel
	for _, c := range threads {
		if !c.deleted && !c.archived && s.can(c, ViewChannel) {
			active = append(active, c)
		}
	}
	return active
}
