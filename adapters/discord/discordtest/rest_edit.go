package discordtest

import (
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	unknownMessage = refuse(http.StatusNotFound, 10008, "Unknown Message")
	threadArchived = refuse(http.StatusBadRequest, 50083, "Thread is archived")
)

func (s *Server) onMessage(handle func(call, *message) answer) handler {
	return s.inChannel(func(r call, c *channel) answer {
		m := s.messages[r.PathValue("message")]
		if m == nil || m.deleted || m.channel != c {
			return unknownMessage
		}
		return handle(r, m)
	})
}

// revision changes a message. What it leaves out is kept, except for allowed_mentions.
type revision struct {
	Content         *string          `json:"content"`
	Components      *[]wireWidget    `json:"components"`
	Flags           *int             `json:"flags"`
	AllowedMentions *AllowedMentions `json:"allowed_mentions"`
}

func (s *Server) patchMessage(r call, m *message) answer {
	var change revision
	switch refusal, decoded := r.decode(&change); {
	case !decoded:
		return refusal
	case m.AuthorID != s.BotID:
		return refuse(http.StatusForbidden, 50005, "Cannot edit a message authored by another user")
	case m.channel.archived:
		return threadArchived
	}
	if refusal := s.revise(m, change); refusal != nil {
		return *refusal
	}
	return ok(s.wireMessage(m, s.messageContent))
}

func (s *Server) revise(m *message, change revision) *answer {
	text, rows := m.Text, m.rows
	if change.Content != nil {
		text = *change.Content
	}
	if change.Components != nil {
		rows = *change.Components
	}
	if refusal := judgeContent(text, rows, len(m.files)); refusal != nil {
		return refusal
	}
	if change.Flags != nil {
		m.Flags = m.Flags&^FlagNoPreviews | *change.Flags&FlagNoPreviews
	}
	m.Text, m.rows, m.AllowedMentions, m.edited = strings.TrimSpace(text), rows, change.AllowedMentions, s.opts.Now()
	m.edits = append(m.edits, Edit{m.Text, m.edited})
	s.readMentions(m)
	s.dispatchUpdate(m, "content", "components", "flags", "edited_timestamp", "mentions", "mention_roles", "mention_everyone")
	return nil
}

// judgeContent applies the limits that new and edited messages share.
func judgeContent(text string, rows []wireWidget, files int) *answer {
	switch {
	case utf8.RuneCountInString(text) > maxContent:
		return new(invalidForm("content must be 2000 or fewer in length"))
	case strings.TrimSpace(text) == "" && len(rows) == 0 && files == 0:
		return new(refuse(http.StatusBadRequest, 50006, "Cannot send an empty message"))
	}
	return judgeRows(rows)
}

// removeMessage works in an archived thread too.
func (s *Server) removeMessage(_ call, m *message) answer {
	if m.AuthorID != s.BotID {
		return missingPermissions
	}
	s.remove(m)
	return noContent
}

func (s *Server) addReaction(r call, m *message) answer {
	if !s.can(m.channel, AddReactions|ReadMessageHistory) {
		return missingPermissions
	}
	return react(r, m, func(emoji string) {
		if !slices.Contains(m.reactions, emoji) {
			m.reactions = append(m.reactions, emoji)
		}
	})
}

func removeReaction(r call, m *message) answer {
	return react(r, m, func(emoji string) {
		m.reactions = slices.DeleteFunc(m.reactions, func(has string) bool { return has == emoji })
	})
}

// react takes any text outside ASCII for an emoji, if it came percent-encoded, and only once.
func react(r call, m *message, change func(emoji string)) answer {
	wide := func(r rune) bool { return r >= utf8.RuneSelf }
	emoji := r.PathValue("emoji")
	switch {
	case strings.ContainsFunc(r.RequestURI, wide) || !strings.ContainsFunc(emoji, wide) || !utf8.ValidString(emoji):
		return refuse(http.StatusBadRequest, 10014, "Unknown Emoji")
	case m.channel.archived:
		return threadArchived
	}
	change(emoji)
	return noContent
}
