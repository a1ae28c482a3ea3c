package discordtest

type wireSummary struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// flagMessageContentLimited is the switch of an application in fewer than 100 guilds.
const flagMessageContentLimited = 1 << 19

// SetMessageContent moves the Message Content switch of the developer portal. With it off,
// a session that has the intent gets blank messages, and an identify that asks for it gets 4014.
func (s *Server) SetMessageContent(on bool) {
	s.lock()
	defer s.unlock()
	s.messageContent = on
}

func (s *Server) applicationFlags() int {
	if s.messageContent {
		return flagMessageContentLimited
	}
	return 0
}

// getApplication gives the application its bot's id, as Discord does for all but old ones.
func (s *Server) getApplication(call) answer {
	var endpoint *string
	if s.interactionsURL != "" {
		endpoint = new(s.interactionsURL)
	}
	return ok(struct {
		wireSummary
		Flags    int     `json:"flags"`
		Endpoint *string `json:"interactions_endpoint_url"`
	}{wireSummary{s.BotID, s.users[s.BotID].Username}, s.applicationFlags(), endpoint})
}

func (s *Server) getMyGuilds(call) answer {
	guilds := make([]wireSummary, len(s.guildOrder))
	for i, g := range s.guildOrder {
		guilds[i] = wireSummary{g.id, g.name}
	}
	return ok(guilds)
}
