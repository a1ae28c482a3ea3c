package discordtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"time"
)

const (
	clickWindow   = 3 * time.Second
	clickLifetime = 15 * time.Minute // of its token

	interactionComponent = 3
)

// Callback is Discord's number for a way to answer a click.
type Callback int

// The answers that the simulator takes.
const (
	CallbackMessage Callback = 4 // a new message; with FlagPrivate only the person who clicked sees it
	CallbackAck     Callback = 6
	CallbackUpdate  Callback = 7 // edits the button's message
)

// Press describes a click to make.
type Press struct {
	MessageID string
	// CustomID need not be on the message now: a screen may show buttons that are gone.
	CustomID string
	UserID   string    // default: Server.AuthorID
	At       time.Time // back-dates the id, from which the 3 s count; zero is now
}

// Click is a press of a button, and what the bot has made of it.
type Click struct {
	ID, Token                   string
	MessageID, CustomID, UserID string
	Time                        time.Time

	// The rest is zero until an answer was accepted. If none is within 3 s, the person saw the click fail.
	Answer  Callback
	After   time.Duration
	Text    string
	Private bool
	// MayPing says that the answer has text, and did not forbid mentions.
	MayPing bool
}

// SetInteractionsEndpoint sets the application's interactions_endpoint_url; "" removes it.
// With one, no click reaches the gateway. Nothing is sent to the URL.
func (s *Server) SetInteractionsEndpoint(url string) {
	s.lock()
	defer s.unlock()
	s.interactionsURL = url
}

// ClickLabel has the author press the button that has this label now.
func (s *Server) ClickLabel(messageID, label string) Click {
	buttons := s.Show(messageID).Buttons
	i := slices.IndexFunc(buttons, func(b Button) bool { return b.Label == label })
	if i < 0 {
		panic("discordtest: message " + messageID + " has no button " + label)
	}
	return s.Press(Press{MessageID: messageID, CustomID: buttons[i].CustomID})
}

// Press sends INTERACTION_CREATE to every session, whatever its intents. One that has lost its
// connection gets it on resuming, however late. With no session the click is lost.
func (s *Server) Press(spec Press) Click {
	s.lock()
	defer s.unlock()
	m := mustFind(s.messages, "message", spec.MessageID)
	user := mustFind(s.users, "user", cmp.Or(spec.UserID, s.AuthorID))
	id := s.newID(spec.At)
	click := &Click{ID: id, Token: rand.Text(), MessageID: m.ID, CustomID: spec.CustomID, UserID: user.ID, Time: timeOf(id)}
	s.clicks[id] = click
	if s.interactionsURL == "" {
		s.dispatch(0, "INTERACTION_CREATE", s.wireInteraction(click, m, user))
	}
	return *click
}

// Clicked returns a click as it stands now.
func (s *Server) Clicked(clickID string) Click {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *mustFind(s.clicks, "click", clickID)
}

// WaitClickAnswer returns Clicked once the bot's answer was accepted.
func (s *Server) WaitClickAnswer(ctx context.Context, clickID string) (Click, error) {
	err := s.Wait(ctx, func() bool { return s.Clicked(clickID).Answer != 0 })
	return s.Clicked(clickID), err
}

type wireInteraction struct {
	ID            string      `json:"id"`
	ApplicationID string      `json:"application_id"`
	Type          int         `json:"type"`
	Token         string      `json:"token"`
	Version       int         `json:"version"`
	GuildID       string      `json:"guild_id,omitempty"`
	ChannelID     string      `json:"channel_id"`
	User          *wireUser   `json:"user,omitempty"`
	Member        *wireMember `json:"member,omitempty"`
	Message       wireMessage `json:"message"`
	Data          struct {
		CustomID      string `json:"custom_id"`
		ComponentType int    `json:"component_type"`
	} `json:"data"`
}

func (s *Server) wireInteraction(click *Click, m *message, user *wireUser) wireInteraction {
	w := wireInteraction{
		ID: click.ID, ApplicationID: s.BotID, Type: interactionComponent, Token: click.Token, Version: 1,
		GuildID: m.channel.guildID(), ChannelID: m.ChannelID, User: user, Message: s.wireMessage(m, s.messageContent),
	}
	w.Data.CustomID, w.Data.ComponentType = click.CustomID, componentButton
	if g := m.channel.guild; g != nil {
		w.User, w.Member = nil, new(s.wireMember(g, user))
	}
	return w
}

func (s *Server) answerClick(r call) answer {
	click := s.clicks[r.PathValue("interaction")]
	unknown := refuse(http.StatusNotFound, 10062, "Unknown interaction")
	if click == nil {
		return unknown
	}
	var in struct {
		Type Callback `json:"type"`
		Data revision `json:"data"`
	}
	after := s.opts.Now().Sub(click.Time)
	switch refusal, decoded := r.decode(&in); {
	case click.Token != r.PathValue("token") || after > clickLifetime:
		return refuse(http.StatusUnauthorized, 50027, "Invalid Webhook Token")
	case !decoded:
		return refusal
	case click.Answer != 0:
		return refuse(http.StatusBadRequest, 40060, "Interaction has already been acknowledged.")
	case after > clickWindow:
		return unknown
	}
	if refusal := s.applyCallback(click, in.Type, in.Data); refusal != nil {
		return *refusal
	}
	click.Answer, click.After = in.Type, after
	if in.Type != CallbackAck && in.Data.Content != nil {
		allowed := in.Data.AllowedMentions
		click.Text = *in.Data.Content
		click.MayPing = allowed == nil || len(allowed.Parse)+len(allowed.Users)+len(allowed.Roles) > 0
	}
	return noContent
}

func (s *Server) applyCallback(click *Click, kind Callback, data revision) *answer {
	m := s.messages[click.MessageID]
	switch kind {
	case CallbackAck:
		return nil
	case CallbackUpdate:
		if m.deleted {
			return &unknownMessage
		}
		return s.revise(m, data)
	case CallbackMessage:
		text := *cmp.Or(data.Content, new(string))
		if refusal := judgeContent(text, nil, 0); refusal != nil {
			return refusal
		}
		if click.Private = data.Flags != nil && *data.Flags&FlagPrivate != 0; !click.Private {
			public := s.compose(m.channel, s.newID(time.Time{}), Post{AuthorID: s.BotID, Text: text, ReplyTo: m.ID})
			public.AllowedMentions = data.AllowedMentions
			s.publishOwn(public)
		}
		return nil
	}
	return new(invalidForm("type must be 4, 6 or 7"))
}
