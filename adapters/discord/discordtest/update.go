package discordtest

import "encoding/json"

// EditMessage changes a message's text, and reads its mentions anew.
func (s *Server) EditMessage(messageID, text string) {
	s.update(messageID, func(m *message) {
		m.Text, m.edited = text, s.opts.Now()
		s.readMentions(m)
	}, "content", "edited_timestamp", "mentions", "mention_roles", "mention_everyone")
}

// PinMessage pins a message. Like an edit it sends MESSAGE_UPDATE, but edited_timestamp stays as it was.
func (s *Server) PinMessage(messageID string) {
	s.update(messageID, func(m *message) { m.pinned = true }, "pinned")
}

// PreviewLink adds an embed to a message, as Discord does once it has read a link there.
// It sends MESSAGE_UPDATE, and edited_timestamp stays as it was.
func (s *Server) PreviewLink(messageID string, preview Embed) {
	s.update(messageID, func(m *message) { m.embeds = append(m.embeds, wireEmbedOf("link", preview)) }, "embeds")
}

// PartialUpdates has MESSAGE_UPDATE carry only the ids and the members that changed, or stops that.
// Such an update has no author.
func (s *Server) PartialUpdates(partial bool) {
	s.lock()
	defer s.unlock()
	s.partialUpdates = partial
}

func (s *Server) update(messageID string, change func(*message), changed ...string) {
	s.lock()
	defer s.unlock()
	m := mustFind(s.messages, "message", messageID)
	change(m)
	s.dispatchUpdate(m, changed...)
}

func (s *Server) dispatchUpdate(m *message, changed ...string) {
	if !s.partialUpdates {
		changed = nil
	}
	s.dispatchMessage("MESSAGE_UPDATE", m, changed...)
}

type members map[string]json.RawMessage

func membersOf(object []byte) (all members) {
	if err := json.Unmarshal(object, &all); err != nil {
		panic("discordtest: " + err.Error())
	}
	return all
}

// partOf keeps a message's ids and the named members. With no names it keeps everything.
func partOf(whole []byte, names []string) []byte {
	if len(names) == 0 {
		return whole
	}
	all, part := membersOf(whole), members{}
	for _, name := range append([]string{"id", "channel_id", "guild_id"}, names...) {
		if value, has := all[name]; has {
			part[name] = value
		}
	}
	return encode(part)
}
