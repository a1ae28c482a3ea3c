package discordtest

type wireSummary struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// getApplication gives the application its bot's id, as Discord does for all but old ones.
func (s *Server) getApplication(call) answer {
	return ok(wireSummary{s.BotID, s.users[s.BotID].Username})
}

func (s *Server) getMyGuilds(call) answer {
	guilds := make([]wireSummary, len(s.guildOrder))
	for i, g := range s.guildOrder {
		guilds[i] = wireSummary{g.id, g.name}
	}
	return ok(guilds)
}
