//go:build unix

package operator

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/apps/worker/internal/store"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// These keep a status quick however much is stored.
const (
	maxGiveUps = 1000
	maxListed  = 5
)

// Status is how an installation is doing.
type Status struct {
	Running      bool            `json:"running"`
	Gateway      report.Link     `json:"gateway"`
	Workers      []report.Worker `json:"workers"`
	Features     []string        `json:"features"` // of the first worker that runs
	LastBackfill time.Time       `json:"last_backfill,omitzero"`
	Store        string          `json:"store"`
	Events       int             `json:"events"`
	Capacity     int             `json:"capacity"`
	NearlyFull   bool            `json:"nearly_full"`

	Up    *Up    `json:"up,omitempty"`
	Agent *Agent `json:"agent,omitempty"`

	Subscriptions []Subscription `json:"subscriptions"`
	Streams       int            `json:"streams"`
	Contested     []string       `json:"contested"` // the event types on which two agents may act

	GivenUp     Tally[GiveUp]   `json:"given_up"`
	Undelivered Tally[string]   `json:"never_delivered"`
	Unanswered  Tally[Handover] `json:"unanswered"` // among the recent entries
	Gaps        int             `json:"gaps"`
	Failed      Tally[Failure]  `json:"failed_replies"`
	Recent      int             `json:"recent"`
	Review      []UnsettledPart `json:"review"`

	Refusals map[inbox.Reason]int    `json:"refusals"`
	Hints    map[inbox.Reason]string `json:"hints"`
}

// Tally counts things, and keeps the last few.
type Tally[T any] struct {
	Count int  `json:"count"`
	More  bool `json:"more,omitempty"` // counting stopped early
	Last  []T  `json:"last"`
}

func tally[T any](all []T) Tally[T] {
	return Tally[T]{Count: len(all), Last: append([]T{}, all[max(0, len(all)-maxListed):]...)}
}

// GiveUp is an event that one subscriber did not get.
type GiveUp struct {
	EventID      string          `json:"eventId"`
	Subscription string          `json:"subscription"`
	Reason       protocol.Reason `json:"reason"`
	Status       int             `json:"http_status,omitempty"`
	Time         time.Time       `json:"time"`
}

// Status gathers from the store and from the workers.
func (o *Installation) Status(ctx context.Context) (s Status, err error) {
	crew, err := o.crew(ctx)
	if err != nil {
		return s, err
	}
	bounds, err := o.Log.Bounds(ctx)
	if err != nil {
		return s, err
	}
	s = Status{
		Running: crew.Running, Gateway: report.Down, Workers: crew.Workers, Store: store.Of(o.Config).String(), Events: bounds.Events, Capacity: o.Config.MaxRecords,
		NearlyFull: report.NearlyFull(bounds.Events, o.Config.MaxRecords), Refusals: crew.Refusals(), Hints: map[inbox.Reason]string{},
		Features: []string{}, Up: readUp(o.Config.StateDir),
	}
	s.Agent = readAgent(o.source, s.Up)
	if crew.Running {
		s.Features = append(s.Features, crew.Workers[0].Features.Names()...)
	}
	for i, w := range crew.Workers {
		if s.Streams += len(w.Streams); i == 0 {
			s.Gateway = w.Gateway.State
		}
	}
	for reason := range s.Refusals {
		s.Hints[reason] = report.Hint(reason)
	}
	if s.LastBackfill, err = backfill.LastPass(ctx, o.Store, o.Config.Scope); err != nil {
		return s, err
	}
	if s.Review, err = o.UnsettledParts(ctx, false); err != nil {
		return s, err
	}
	known, err := o.recordsThrough(ctx, bounds.Head.Position)
	if err != nil {
		return s, err
	}
	all := known.subscriptions
	s.Subscriptions = describeSubscriptions(all, bounds.Head.Position)
	var subscribed []string
	for _, sub := range all {
		if sub.Live(time.Now()) {
			subscribed = append(subscribed, sub.Name)
		}
	}
	s.Contested = append([]string{}, crew.Contested(subscribed)...)
	if s.GivenUp, err = o.giveUps(ctx, all, bounds.Floor.Position); err != nil {
		return s, err
	}
	return s, o.findLosses(ctx, &s, known, bounds)
}

func (o *Installation) crew(ctx context.Context) (report.Crew, error) {
	var local *report.Worker
	switch live, err := admin.Ask(ctx, o.Config.StateDir); {
	case err == nil:
		local = &live
	case !errors.Is(err, admin.ErrStopped):
		return report.Crew{}, err
	}
	var roll map[string]bool
	published, err := report.Roster(ctx, o.Store)
	if shared, ok := o.Store.(lease.Store); ok && err == nil {
		roll, err = shared.Roll(ctx)
	}
	return report.CrewOf(published, local, func(run string) bool { return roll[run] }), err
}

func (o *Installation) giveUps(ctx context.Context, all []subscription.Subscription, floor event.Position) (Tally[GiveUp], error) {
	stored, err := o.Store.GiveUps(ctx, floor, maxGiveUps)
	var standing []GiveUp
	for _, g := range subscription.Standing(stored, all) {
		standing = append(standing, GiveUp{g.EventID, g.Subscription, g.Reason, g.Status, g.Time})
	}
	counted := tally(standing)
	counted.More = len(stored) == maxGiveUps
	return counted, err
}
