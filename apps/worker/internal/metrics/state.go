package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	scrapeTimeout = 2 * time.Second
	maxGiveUps    = 1000
)

// State is what each scrape reads anew.
type State struct {
	Live     func() report.Worker
	Scope    inbox.Scope
	Capacity int
	Store    interface {
		event.Store
		subscription.Store
		reply.Store
		backfill.Store
	}
}

// Watch adds the state to the metrics.
func (m *Metrics) Watch(s State) { m.registry.MustRegister(collector(s)) }

type collector State

// Describe announces nothing, since a store that is away leaves its metrics out.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	out, live := scrape(metrics), c.Live()
	out.gauge("earshot_build_info", "Always 1.", 1, "version", live.Version)
	out.flag("earshot_gateway_up", "Whether this worker is connected to Discord.", live.Gateway.State == report.Up)
	out.flag("earshot_standby", "Whether another worker has the lease.", live.Gateway.State == report.Standby)
	out.gauge("earshot_streams_open", "Open streams and channels.", int64(len(live.Streams)))
	out.gauge("earshot_events_capacity", "The most events that the store holds.", int64(c.Capacity))
	if store, ok := c.Store.(interface{ Commits() int64 }); ok {
		out.counter("earshot_store_commits_total", "Write transactions that this worker has committed.", store.Commits())
	}
	for reason, n := range live.Refusals {
		out.counter("earshot_refusals_total", "Messages that were not events.", int64(n), "reason", string(reason))
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	out.flag("earshot_store_up", "Whether the store answered this scrape.", c.collectStored(ctx, out) == nil)
}

func (c collector) collectStored(ctx context.Context, out scrape) error {
	bounds, err := c.Store.Bounds(ctx)
	if err != nil {
		return err
	}
	all, errAll := c.Store.Subscriptions(ctx)
	giveUps, errGiveUps := c.Store.GiveUps(ctx, bounds.Floor.Position, maxGiveUps)
	unsettled, errReplies := reply.Unsettled(ctx, c.Store)
	pass, errPass := backfill.LastPass(ctx, c.Store, c.Scope)
	if err := errors.Join(errAll, errGiveUps, errReplies, errPass); err != nil {
		return err
	}
	out.counter("earshot_log_entries_total", "Events and gaps ever recorded in the store.", int64(bounds.Head.Position))
	out.gauge("earshot_events_stored", "Events that the store holds.", int64(bounds.Events))
	out.gauge("earshot_gaps_stored", "Gaps that the store holds.", int64(bounds.Head.Position-bounds.Floor.Position)-int64(bounds.Events))
	out.gauge("earshot_give_ups_stored", "Deliveries of stored events that were given up, counted up to 1000.", int64(len(subscription.Standing(giveUps, all))))
	out.gauge("earshot_replies_unsettled", "Replies, posts, asks and notifications that need review or are being sent.", int64(len(unsettled)))
	if !pass.IsZero() {
		out.gauge("earshot_backfill_timestamp_seconds", "When the last complete backfill began.", pass.Unix())
	}
	for _, sub := range all {
		if !sub.Live(time.Now()) {
			continue
		}
		labels := []string{"subscription", sub.ID, "event", sub.Name}
		out.gauge("earshot_subscription_lag", "Entries that a subscription has yet to pass.", int64(sub.Behind(bounds.Head.Position)), labels...)
		out.gauge("earshot_subscription_expiry_timestamp_seconds", "When a subscription ends unless it is refreshed.", sub.Expires.Unix(), labels...)
		out.flag("earshot_subscription_failing", "Whether a subscription's last attempt failed.", sub.Progress.LastError != "", labels...)
	}
	return nil
}

// scrape takes labels as pairs of name and value.
type scrape chan<- prometheus.Metric

func (s scrape) add(kind prometheus.ValueType, name, help string, value int64, labels []string) {
	fixed := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		fixed[labels[i]] = labels[i+1]
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, fixed), kind, float64(value))
}

func (s scrape) counter(name, help string, value int64, labels ...string) {
	s.add(prometheus.CounterValue, name, help, value, labels)
}

func (s scrape) gauge(name, help string, value int64, labels ...string) {
	s.add(prometheus.GaugeValue, name, help, value, labels)
}

func (s scrape) flag(name, help string, set bool, labels ...string) {
	var value int64
	if set {
		value = 1
	}
	s.gauge(name, help, value, labels...)
}
