// Package metrics is the worker's Prometheus metrics. No label holds a secret, a URL or message text.
package metrics

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/tool"
)

var keyedKinds = []tool.Kind{tool.Post, tool.Progress, tool.Ask, tool.Notify}

// Metrics counts what the worker does.
type Metrics struct {
	registry *prometheus.Registry
	attempts *prometheus.CounterVec
	duration prometheus.Histogram
	replies  *prometheus.CounterVec
	said     *prometheus.CounterVec
}

// New returns Metrics that know of the process alone, until they are told to [Metrics.Watch].
func New() *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "earshot_webhook_attempts_total", Help: "Webhooks posted, by outcome: accepted, or the reason for the failure.",
		}, []string{"outcome"}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "earshot_webhook_duration_seconds", Help: "How long a receiver took to answer.", Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10},
		}),
		replies: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "earshot_reply_calls_total", Help: "Calls of the reply tools, by the status of the result, or refused, or error.",
		}, []string{"status"}),
		said: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "earshot_say_calls_total", Help: "Calls of the post, progress, ask and notify tools, by the status of the result, or refused, or error.",
		}, []string{"kind", "status"}),
	}
	for _, kind := range keyedKinds { // a rate sees the first call only if the count was zero before
		m.said.WithLabelValues(string(kind), "sent")
	}
	m.registry.MustRegister(m.attempts, m.duration, m.replies, m.said,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, DisableCompression: true})
}

// Poster counts the attempts of next.
func (m *Metrics) Poster(next callback.Poster) callback.Poster {
	return poster{next, m, m.attempts.WithLabelValues("accepted")}
}

type poster struct {
	next     callback.Poster
	metrics  *Metrics
	accepted prometheus.Counter
}

func (p poster) Post(ctx context.Context, request callback.Request) callback.Outcome {
	began := time.Now()
	outcome := p.next.Post(ctx, request)
	p.metrics.duration.Observe(time.Since(began).Seconds())
	if outcome.Accepted() {
		p.accepted.Inc()
	} else {
		p.metrics.attempts.WithLabelValues(string(outcome.Reason())).Inc()
	}
	return outcome
}

// Tools counts the calls of next that send.
func (m *Metrics) Tools(next tool.Backend) tool.Backend { return tools{next, m} }

type tools struct {
	tool.Backend
	metrics *Metrics
}

func (t tools) Reply(ctx context.Context, request tool.ReplyRequest) (tool.Receipt, error) {
	receipt, err := t.Backend.Reply(ctx, request)
	t.metrics.count(tool.Reply, receipt, err)
	return receipt, err
}

// Say implements [tool.Speaker], which embedding the Backend does not pass on.
func (t tools) Say(ctx context.Context, request tool.SayRequest) (tool.Receipt, error) {
	receipt, err := tool.Say(ctx, t.Backend, request)
	t.metrics.count(request.Kind, receipt, err)
	return receipt, err
}

func (m *Metrics) count(kind tool.Kind, receipt tool.Receipt, err error) {
	status := string(receipt.Status)
	if _, refused := errors.AsType[*tool.Refusal](err); refused {
		status = "refused"
	} else if err != nil {
		status = "error"
	}
	switch { // a caller's own word must not become a label
	case kind == tool.Reply:
		m.replies.WithLabelValues(status).Inc()
	case slices.Contains(keyedKinds, kind):
		m.said.WithLabelValues(string(kind), status).Inc()
	}
}

// Attachment implements [tool.AttachmentReader], which embedding the Backend does not pass on.
func (t tools) Attachment(ctx context.Context, request tool.AttachmentRequest) (tool.Piece, error) {
	return tool.ReadAttachment(ctx, t.Backend, request)
}
