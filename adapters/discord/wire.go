package discord

import "cmp"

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
