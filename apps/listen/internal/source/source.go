// Package source gets events from an MCP Events server into the journal, by feeds or by webhooks. A file holds
// subscriptions of one kind, one for each event. Events can be added to it. Any other change is refused, since it
// would leave a cursor behind, and with it the events that wait there.
package source

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/apps/listen/internal/journal"
	"github.com/earshot-mcp/earshot/core/client"
)

// TokenVariable holds the server's bearer secret.
const TokenVariable = "DISCORD_MCP_ACCESS_TOKEN"

// Config is the flags that say where events come from, and the file that they go to.
type Config struct {
	Server, Token    string
	Events           []string
	Arguments        string
	Listen, Callback string
	// CatchUp is the time from which a new subscription asks for the events before it, unless the file is younger.
	// Zero asks for none.
	CatchUp time.Time
	// IfOffered makes feeds leave out the events that the server does not list.
	IfOffered bool
	// Following, if set, is called once every feed has started.
	Following func()

	Store   client.Store
	Journal *journal.Journal
}

// Source has two tasks. Each runs until ctx ends, the server terminates a subscription, or something fails for good.
type Source interface {
	// Receive is the part that needs no connection to the server. It returns nil at once if there is none.
	Receive(ctx context.Context) error
	Subscribe(ctx context.Context, server *mcpclient.Client) error
}

// Open checks the flags against what the file holds.
func Open(ctx context.Context, c Config) (Source, error) {
	places, err := c.Journal.Places()
	if err != nil {
		return nil, err
	}
	hooked, err := storedSubscriptions(ctx, c.Store)
	switch {
	case err != nil:
		return nil, err
	case c.Listen == "" && len(hooked) > 0:
		return nil, misconfigured{errors.New("--db holds a webhook subscription; give its --listen again, " + otherWays)}
	case c.Listen == "":
		return openFeeds(c, places)
	case len(places) > 0:
		return nil, feedInTheWay(places[0])
	}
	return openWebhooks(c, hooked)
}

const otherWays = "end it with --unsubscribe, or use another file"

// Connect waits for a server that is away.
func Connect(ctx context.Context, c Config) (*mcpclient.Client, error) {
	return persist(ctx, "connect", c.connect)
}

func (c Config) connect(ctx context.Context) (*mcpclient.Client, error) {
	return mcpclient.Connect(ctx, mcpclient.Config{URL: c.Server, Token: c.Token, Store: c.Store, AllowLoopback: true})
}

// Unsubscribe ends all subscriptions in the file.
func Unsubscribe(ctx context.Context, c Config) error {
	places, err := c.Journal.Places()
	if len(places) > 0 {
		err = c.Journal.ForgetPlaces() // the server keeps nothing of a feed
	} else if err == nil {
		err = unsubscribeWebhooks(ctx, c)
	}
	if err == nil {
		log.Print("the subscription has ended")
	}
	return err
}

// catchUpAge returns the maxAgeMs that goes with client.Earliest.
func (c Config) catchUpAge() *time.Duration {
	from := c.Journal.Since()
	if c.CatchUp.After(from) {
		from = c.CatchUp
	}
	return new(max(time.Since(from), 0))
}

// refusal reports whether the server itself has turned a request down, as an older one does with client.Earliest.
// If the cause was another, the request without that cursor fails too, and names it.
func refusal(err error) bool {
	return errors.As(err, new(*client.ServerError)) && !errors.As(err, new(*client.TerminatedError))
}

func logNoCatchUp(event string) {
	log.Printf("doing without the %s events from before this start: the server does not offer them", event)
}
