package discord

import (
	"context"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"
)

// Budget is what is left of the bot's daily gateway sessions.
type Budget struct {
	Remaining, Total int
	ResetAfter       time.Duration
	Gateway          string // the address at which a session would start
}

// Spent reports whether Listen would wait for the reset before it identifies.
func (b Budget) Spent() bool { return b.Remaining <= spareStarts }

// Budget asks for the budget, which spends none of it.
func (c *Client) Budget(ctx context.Context) (Budget, error) {
	bot, err := request[discordgo.GatewayBotResponse](ctx, c, call{method: http.MethodGet, path: "/gateway/bot"})
	starts := bot.SessionStartLimit
	return Budget{
		Remaining: starts.Remaining, Total: starts.Total,
		ResetAfter: time.Duration(starts.ResetAfter) * time.Millisecond, Gateway: bot.URL,
	}, err
}
