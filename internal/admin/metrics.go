package admin

import (
	"net/http"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"abridge/compact"
	"abridge/internal/events"
)

// metrics hold no conversation text and no IDs.
type metrics struct {
	registry *prometheus.Registry

	requests, failures, compactions, summaryCalls *prometheus.CounterVec
	sent, forwarded, cached                       prometheus.Counter
	summaryTokens, fallbacks, retries             prometheus.Counter
	waits                                         prometheus.Histogram
	chatModels, summaryModels                     *models

	// Finding a child by its labels costs more than the rest of a request's accounting.
	mu        sync.RWMutex
	byOutcome map[outcome]prometheus.Counter
}

type outcome struct {
	route  string
	status int
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	counter := func(name, help string) prometheus.Counter {
		return counters(name, help).WithLabelValues()
	}
	chatModels, summaryModels := newModels(factory)

	return &metrics{
		registry:      registry,
		requests:      counters("abridge_requests_total", "Client requests.", "route", "code"),
		failures:      counters("abridge_chat_failures_total", "Chat requests that did not end in a whole, good reply.", "cause"),
		compactions:   counters("abridge_compaction_events_total", "Steps of compactions, changes of a window, crowded prompts and forgotten conversations.", "kind", "trigger", "reason"),
		summaryCalls:  counters("abridge_summary_calls_total", "Calls to the summarizing model.", "result"),
		sent:          counter("abridge_sent_tokens_total", "Prompt tokens of successful chat requests as clients sent them."),
		forwarded:     counter("abridge_forwarded_tokens_total", "Prompt tokens of successful chat requests as forwarded."),
		cached:        counter("abridge_cached_tokens_total", "Forwarded tokens that the provider reported as cached."),
		summaryTokens: counter("abridge_summary_tokens_total", "Prompt and completion tokens spent on summary calls."),
		fallbacks:     counter("abridge_fallbacks_total", "Compactions in which excerpts stood in for the model's summary."),
		retries:       counter("abridge_retries_total", "Requests sent again after the provider refused or truncated them."),
		waits: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "abridge_summary_wait_seconds", Help: "Waits of chat requests for a summary.", Buckets: secondBuckets(),
		}),
		chatModels:    chatModels,
		summaryModels: summaryModels,
		byOutcome:     map[outcome]prometheus.Counter{},
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) request(r *events.Request) {
	m.requestCounter(outcome{routeOf(r), r.Status}).Inc()
	if !r.Succeeded() && (r.Chat != nil || r.Unread != nil) {
		m.failures.WithLabelValues(causeOf(r)).Inc()
	}
	chat := r.Chat
	if chat == nil {
		return
	}
	m.chatModels.observe(modelOf(chat.API, chat.Model), r.Duration, chat.Usage, r.Succeeded())
	if chat.Waited > 0 {
		m.waits.Observe(chat.Waited.Seconds())
	}
	if chat.Retries > 0 {
		m.retries.Add(float64(chat.Retries))
	}
	var added totals
	added.addRequest(r)
	m.sent.Add(float64(added.Sent))
	m.forwarded.Add(float64(added.Forwarded))
	m.cached.Add(float64(added.Cached))
}

func (m *metrics) summaryCall(call *events.SummaryCall) {
	result := "ok"
	switch {
	case call.Failed:
		result = "failed"
	case call.Aborted:
		result = "aborted"
	}
	m.summaryCalls.WithLabelValues(result).Inc()
	if !call.Aborted {
		m.summaryModels.observe(modelOf(call.API, call.Model), call.Duration, call.Usage, !call.Failed)
	}
	var added totals
	added.addSummaryCall(call)
	m.summaryTokens.Add(float64(added.SummaryTokens))
}

func (m *metrics) compaction(e *compact.Event) {
	m.compactions.WithLabelValues(string(e.Kind), e.Trigger, e.Reason).Inc()
	var added totals
	added.addCompaction(e)
	m.fallbacks.Add(float64(added.Fallbacks))
}

func (m *metrics) requestCounter(o outcome) prometheus.Counter {
	m.mu.RLock()
	counter := m.byOutcome[o]
	m.mu.RUnlock()
	if counter == nil {
		counter = m.requests.WithLabelValues(o.route, strconv.Itoa(o.status))
		m.mu.Lock()
		m.byOutcome[o] = counter
		m.mu.Unlock()
	}
	return counter
}

// routeOf stands in for the path, of which clients can make any number.
func routeOf(r *events.Request) string {
	switch {
	case r.Chat != nil, r.Unread != nil:
		return "chat"
	case r.Path == "/v1/compact":
		return "compact"
	default:
		return "other"
	}
}
