//go:build unix

package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	notableSkew = 30 * time.Second
	fatalSkew   = 5 * time.Minute // what receivers of Standard Webhooks commonly bear
)

func (r *Report) discord(ctx context.Context, c config.Config) {
	const skipped = "; nothing else was asked of Discord"
	check := r.check("token")
	client, err := discord.New(discord.Config{Token: c.Token, APIURL: c.APIURL, Version: program.Version()})
	if err != nil {
		check.fail(err.Error(), "correct DISCORD_TOKEN or DISCORD_API_URL")
		return
	}
	switch me, err := client.Me(ctx); {
	case err != nil:
		check.unanswered(fmt.Errorf("%w%s", err, skipped))
	case !me.Bot:
		check.fail("DISCORD_TOKEN is not a bot's token"+skipped, "take it from the Bot page of the developer portal")
	case me.ID != c.Scope.Bot:
		check.fail(fmt.Sprintf("DISCORD_TOKEN belongs to bot %s, but DISCORD_EXPECTED_BOT_ID is %s%s", me.ID, c.Scope.Bot, skipped), "correct one of them")
	default:
		check.pass("Discord knows it as bot %s", me.ID)
		r.guild(ctx, client, c.Scope)
		r.application(ctx, client, c.Scope)
		r.budget(ctx, client)
		r.clock(time.Until(client.Now()))
	}
}

// unanswered reports a call to Discord that failed.
func (c check) unanswered(err error) {
	switch message.FaultOf(err).Kind {
	case message.Unauthorized:
		c.fail(err.Error(), "reset it on the Bot page of the developer portal, and set DISCORD_TOKEN to the new one")
	case message.RateLimited:
		c.fail(err.Error(), "run doctor again after that")
	default:
		c.fail(err.Error(), "check the network, any proxy and DISCORD_API_URL, and run doctor again")
	}
}

func (r *Report) budget(ctx context.Context, client *discord.Client) {
	const fix = "look for a worker that keeps restarting, or another program with this token"
	check := r.check("identify budget")
	budget, err := client.Budget(ctx)
	left := fmt.Sprintf("%d of %d daily gateway sessions are left", budget.Remaining, budget.Total)
	switch {
	case err != nil:
		check.unanswered(err)
		return
	case budget.Spent():
		check.fail(fmt.Sprintf("%s, so the worker opens none until the reset in %s", left, budget.ResetAfter.Round(time.Second)), fix)
	case budget.Remaining < budget.Total/2:
		check.note(left, fix)
	default:
		check.pass("%s", left)
	}
	r.gateway(ctx, client, budget.Gateway)
}

// gateway dials it, since a proxy or a firewall can let REST through and stop a WebSocket.
func (r *Report) gateway(ctx context.Context, client *discord.Client, address string) {
	check := r.check("gateway")
	if err := client.ProbeGateway(ctx, address); err != nil {
		check.fail("it cannot be reached: "+err.Error(),
			"check that the network and any proxy let WebSockets through, and run doctor again")
		return
	}
	check.pass("it answers; no session was started")
}

// clock judges how far Discord's clock is ahead of this machine's.
func (r *Report) clock(skew time.Duration) {
	const fix = "turn on this machine's time synchronization (NTP)"
	check, side := r.check("clock"), "behind"
	if skew < 0 {
		side = "ahead of"
	}
	off := fmt.Sprintf("this machine's clock is %s %s Discord's", skew.Abs().Round(time.Second), side)
	switch {
	case skew.Abs() >= fatalSkew:
		check.fail(off+", so other machines will refuse the timestamps of its webhooks", fix)
	case skew.Abs() >= notableSkew:
		check.note(off, fix)
	default:
		check.pass("it is within %s of Discord's", notableSkew)
	}
}
