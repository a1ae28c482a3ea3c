package discordtest

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	maxContent = 2000
	maxNonce   = 25
)

// SetNonceWindow sets how long enforce_nonce returns the first message instead
// of making another. It starts at two minutes; 0 turns deduplication off.
func (s *Server) SetNonceWindow(window time.Duration) {
	s.lock()
	defer s.unlock()
	s.nonceWindow = window
}

// SuppressEcho keeps the bot's own messages off the gateway, or stops doing so.
// Redispatch sends an echo late.
func (s *Server) SuppressEcho(suppress bool) {
	s.lock()
	defer s.unlock()
	s.noEcho = suppress
}

type closedDM struct {
	userID string
	route  Route
}

// CloseDM has the DM with a user fail on opening (CreateDM) or on sending (CreateMessage), with the
// code 50007 or 50278. The code 0 undoes it.
func (s *Server) CloseDM(userID string, at Route, code int) {
	s.lock()
	defer s.unlock()
	s.closedDMs[closedDM{mustFind(s.users, "user", userID).ID, at}] = code
}

func refuseDM(code int) answer {
	return refuse(http.StatusForbidden, code, "Cannot send messages to this user")
}

// BotMessages returns what the bot has sent to a channel, or with "" to all of
// them, oldest first. Later edits and deletions do not show; see Show.
func (s *Server) BotMessages(channelID string) []Message {
	return slices.Clone(s.recorded(s.sent, channelID))
}

// Replies returns the bot's messages that reference a message, oldest first.
func (s *Server) Replies(messageID string) []Message {
	return slices.Clone(s.recorded(s.replies, messageID))
}

// WaitBotMessages returns BotMessages once there are at least n.
func (s *Server) WaitBotMessages(ctx context.Context, channelID string, n int) ([]Message, error) {
	err := s.Wait(ctx, func() bool { return len(s.recorded(s.sent, channelID)) >= n })
	return s.BotMessages(channelID), err
}

// WaitReplies returns Replies once there are at least n.
func (s *Server) WaitReplies(ctx context.Context, messageID string, n int) ([]Message, error) {
	err := s.Wait(ctx, func() bool { return len(s.recorded(s.replies, messageID)) >= n })
	return s.Replies(messageID), err
}

// recorded may be read after the lock is gone, since records are only appended.
func (s *Server) recorded(index map[string][]Message, key string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return index[key]
}

// sending lets a handler run only where the bot may speak.
func (s *Server) sending(handle func(call, *channel) answer) func(call, *channel) answer {
	return func(r call, c *channel) answer {
		needed := SendMessages
		if c.kind.isThread() {
			needed = SendMessagesInThreads
		}
		switch {
		case !c.kind.holdsMessages():
			return refuse(http.StatusBadRequest, 50008, "Cannot send messages in a non-text channel")
		case !s.can(c, needed):
			return missingPermissions
		case c.locked && !s.can(c, ManageThreads):
			return refuse(http.StatusForbidden, 160005, "Thread is locked")
		case c.kind == DM && c.recipients[0].Bot:
			return refuseDM(50007)
		case c.kind == DM && s.closedDMs[closedDM{c.recipients[0].ID, CreateMessage}] != 0:
			return refuseDM(s.closedDMs[closedDM{c.recipients[0].ID, CreateMessage}])
		}
		return handle(r, c)
	}
}

type draft struct {
	Content         string           `json:"content"`
	Nonce           json.RawMessage  `json:"nonce"`
	EnforceNonce    bool             `json:"enforce_nonce"`
	AllowedMentions *AllowedMentions `json:"allowed_mentions"`
	Flags           int              `json:"flags"`
	Components      []wireWidget     `json:"components"`
	Attachments     []draftUpload    `json:"attachments"`
	Reference       *struct {
		MessageID       string `json:"message_id"`
		FailIfNotExists *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`
}

// nonce reads a string or an integer.
func (d draft) nonce() (text string, valid bool) {
	if d.Nonce == nil || json.Unmarshal(d.Nonce, &text) == nil {
		return text, utf8.RuneCountInString(text) <= maxNonce
	}
	return string(d.Nonce), json.Unmarshal(d.Nonce, new(int64)) == nil
}

func (s *Server) createMessage(r call, c *channel) answer {
	d, files, refusal := r.decodeDraft()
	if refusal == nil && len(files) > 0 {
		refusal = s.mayUpload(c)
	}
	if refusal = cmp.Or(refusal, judgeContent(d.Content, d.Components, len(files))); refusal != nil {
		return *refusal
	}
	nonce, validNonce := d.nonce()
	spec := Post{AuthorID: s.BotID, Text: strings.TrimSpace(d.Content), Files: files, Silent: s.noEcho}
	switch {
	case !validNonce:
		return invalidForm("nonce must be an integer, or 25 or fewer in length")
	case d.Flags&^(FlagNoPreviews|FlagNoAlert) != 0:
		return invalidForm("flags may only be 4 and 4096")
	}
	if first := s.nonces[nonce]; first != nil && d.EnforceNonce &&
		s.nonceWindow > 0 && s.opts.Now().Sub(first.Time) < s.nonceWindow {
		return s.created(first)
	}
	replyTo, mustExist := "", false
	if ref := d.Reference; ref != nil {
		replyTo, mustExist = ref.MessageID, ref.FailIfNotExists == nil || *ref.FailIfNotExists
		_, validID := parseID(replyTo)
		switch target := s.messages[replyTo]; {
		case !validID:
			return invalidForm("message_reference needs a message_id")
		case !s.can(c, ReadMessageHistory):
			return refuse(http.StatusForbidden, 160002, "Cannot reply without permission to read message history")
		case target != nil && !target.deleted && target.channel == c:
			spec.ReplyTo, spec.Ping = replyTo, d.AllowedMentions == nil || d.AllowedMentions.RepliedUser
		case mustExist:
			return invalidForm("message_reference names an unknown message")
		}
		// Otherwise Discord sends a plain message, and history shows no reference.
	}
	m := s.compose(c, s.newID(time.Time{}), spec)
	m.ReplyTo, m.FailIfNotExists, m.AllowedMentions = replyTo, mustExist, d.AllowedMentions
	m.Nonce, m.EnforceNonce, m.Flags, m.rows = nonce, d.EnforceNonce, d.Flags, d.Components
	if nonce != "" {
		m.nonce, s.nonces[nonce] = d.Nonce, m
	}
	s.publishOwn(m)
	return s.created(m)
}

func (s *Server) publishOwn(m *message) {
	s.readMentions(m)
	s.publish(m)
	s.sent[""] = append(s.sent[""], m.Message)
	s.sent[m.ChannelID] = append(s.sent[m.ChannelID], m.Message)
	if m.ReplyTo != "" {
		s.replies[m.ReplyTo] = append(s.replies[m.ReplyTo], m.Message)
	}
}

func (s *Server) created(m *message) answer {
	w := s.wireMessage(m, s.messageContent)
	w.Nonce = m.nonce
	return ok(w)
}
