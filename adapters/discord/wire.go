package discord

import (
	"cmp"

	"github.com/earshot-mcp/earshot/core/message"
)

// These types name only the fields that are used, so that nothing Discord adds elsewhere can fail
// a decode. discordgo's own reject a whole message over a component they do not know.

type wireID struct {
	ID snowflake `json:"id"`
}

type wireUser struct {
	ID          snowflake   `json:"id"`
	Username    string      `json:"username"`
	DisplayName string      `json:"global_name"`
	Bot         restriction `json:"bot"`
	System      restriction `json:"system"`
}

func (u wireUser) name() string { return cmp.Or(u.DisplayName, u.Username) }

type wireChannel struct {
	ID    snowflake `json:"id"`
	Type  enum      `json:"type"`
	Guild claimedID `json:"guild_id"`
}

// wireGuild is a guild, or an event about some of its threads or one of its roles, which has no id.
type wireGuild struct {
	ID       snowflake  `json:"id"`
	Channels []wireID   `json:"channels"`
	Threads  []wireID   `json:"threads"`
	Roles    []wireRole `json:"roles"`
	Role     wireRole   `json:"role"`
}

type wireRole struct {
	ID   snowflake `json:"id"`
	Tags struct {
		Bot snowflake `json:"bot_id"`
	} `json:"tags"`
}

type wireOutgoing struct {
	Content         string `json:"content"`
	Nonce           string `json:"nonce,omitempty"`
	EnforceNonce    bool   `json:"enforce_nonce"`
	AllowedMentions struct {
		Parse       [0]string `json:"parse"`
		RepliedUser bool      `json:"replied_user"`
	} `json:"allowed_mentions"`
	Reference struct {
		Message         message.ID `json:"message_id"`
		FailIfNotExists bool       `json:"fail_if_not_exists"`
	} `json:"message_reference,omitzero"`
}

func newWireOutgoing(m message.Outgoing) wireOutgoing {
	w := wireOutgoing{Content: m.Text, Nonce: m.Nonce, EnforceNonce: m.Nonce != ""}
	w.Reference.Message = m.Answers
	return w
}
