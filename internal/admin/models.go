package admin

import (
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"abridge/tokens"
)

const (
	maxModelLabels = 50
	otherModels    = "_OTHER" // OpenTelemetry's word for a value outside a known set
)

// models records one kind of call under OpenTelemetry's GenAI names. Clients
// choose the model's name, so only the first few that work get a label.
type models struct {
	usage, duration prometheus.ObserverVec

	mu     sync.RWMutex
	byName map[string]*modelSeries
	other  func() *modelSeries
}

type modelSeries struct {
	input, output, succeeded, failed prometheus.Observer
}

// The bucket bounds are those that the GenAI conventions advise.
func secondBuckets() []float64 { return prometheus.ExponentialBuckets(0.01, 2, 14) }
func tokenBuckets() []float64  { return prometheus.ExponentialBuckets(1, 4, 14) }

func newModels(factory promauto.Factory) (chats, summaries *models) {
	histograms := func(name, help string, buckets []float64, label string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: name, Help: help, Buckets: buckets,
			ConstLabels: prometheus.Labels{"gen_ai_operation_name": "chat", "gen_ai_provider_name": "openai"},
		}, []string{"purpose", "gen_ai_request_model", label})
	}
	usage := histograms("gen_ai_client_token_usage", "Tokens in a call to a model.", tokenBuckets(), "gen_ai_token_type")
	duration := histograms("gen_ai_client_operation_duration_seconds", "Time to the end of a model's reply.", secondBuckets(), "error_type")

	forPurpose := func(purpose string) *models {
		labels := prometheus.Labels{"purpose": purpose}
		m := &models{usage: usage.MustCurryWith(labels), duration: duration.MustCurryWith(labels), byName: map[string]*modelSeries{}}
		m.other = sync.OnceValue(func() *modelSeries { return m.newSeries(otherModels) })
		return m
	}
	return forPurpose("chat"), forPurpose("summary")
}

func (m *models) observe(model string, duration time.Duration, usage tokens.Usage, ok bool) {
	series := m.series(clip(model), ok)
	if ok {
		series.succeeded.Observe(duration.Seconds())
	} else {
		series.failed.Observe(duration.Seconds())
	}
	if usage != (tokens.Usage{}) {
		series.input.Observe(float64(count(usage.Prompt)))
		series.output.Observe(float64(count(usage.Completion)))
	}
}

func (m *models) series(model string, mayAdd bool) *modelSeries {
	m.mu.RLock()
	series, full := m.byName[model], len(m.byName) == maxModelLabels
	m.mu.RUnlock()
	if series == nil && mayAdd && !full {
		series = m.add(strings.Clone(model))
	}
	if series == nil {
		return m.other()
	}
	return series
}

// add returns nil if other requests have just taken the last labels.
func (m *models) add(model string) *modelSeries {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.byName) < maxModelLabels {
		m.byName[model] = m.newSeries(strings.ToValidUTF8(model, "\uFFFD"))
	}
	return m.byName[model]
}

func (m *models) newSeries(label string) *modelSeries {
	return &modelSeries{
		input:     m.usage.WithLabelValues(label, "input"),
		output:    m.usage.WithLabelValues(label, "output"),
		succeeded: m.duration.WithLabelValues(label, ""),
		failed:    m.duration.WithLabelValues(label, "failed"),
	}
}
