package socket

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/report"
)

// healthTimeout outlasts the worker's probe of its store.
const healthTimeout = 3 * time.Second

// Health returns how the worker is doing, as far as this server can tell.
func (c *Client) Health(ctx context.Context) report.Health {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	health, err := call[report.Health](ctx, c, routeHealth, none{})
	switch {
	case errors.As(err, new(otherBotError)):
		return report.Without(report.OtherBot)
	case errors.Is(err, protocol.Forbidden):
		return report.Without(report.OtherOwner)
	case err != nil:
		return report.Without(report.Unavailable)
	}
	health.Worker = report.OK
	return health
}
