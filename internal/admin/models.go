package admin

import (
	"slices"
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

// models records one kind of call under the names of OpenTelemetry's GenAI conventions.
// Clients choose the model's name, so only the first few that work get a label.
type models struct {
	families *modelFamilies
	purpose  string

	mu      sync.RWMutex
	byModel map[model]*modelSeries
	others  map[string]func() *modelSeries // by provider
}

// model has the values of gen_ai.provider.name, which here names the wire format, and gen_ai.request.model.
type model struct{ provider, name string }

const openAI, anthropic = "openai", "anthropic"

func modelOf(api, name string) model {
	if api == "messages" {
		return model{anthropic, clip(name)}
	}
	return model{openAI, clip(name)}
}

type modelFamilies struct {
	input, output, cacheRead, cacheWrite *prometheus.CounterVec
	inputSize, outputSize, duration      *prometheus.HistogramVec
}

type modelSeries struct {
	input, output, cacheRead, cacheWrite     prometheus.Counter
	inputSize, outputSize, succeeded, failed prometheus.Observer
}

// The bucket bounds are those that the GenAI conventions advise.
func secondBuckets() []float64 { return prometheus.ExponentialBuckets(0.01, 2, 14) }
func tokenBuckets() []float64  { return prometheus.ExponentialBuckets(1, 4, 14) }

func newModels(factory promauto.Factory) (chats, summaries *models) {
	const prefix = "gen_ai_client_inference_"
	labels := []string{"purpose", "gen_ai_provider_name", "gen_ai_request_model"}
	counters := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + name, Help: help, ConstLabels: prometheus.Labels{"gen_ai_operation_name": "chat", "gen_ai_token_modality": "unknown"},
		}, labels)
	}
	histograms := func(name, help string, buckets []float64, more ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + name, Help: help, Buckets: buckets, ConstLabels: prometheus.Labels{"gen_ai_operation_name": "chat"},
		}, slices.Concat(labels, more))
	}
	families := &modelFamilies{
		input:      counters("usage_input_tokens_total", "Input tokens, cached ones included."),
		output:     counters("usage_output_tokens_total", "Output tokens."),
		cacheRead:  counters("usage_cache_read_input_tokens_total", "Input tokens read from the provider's cache."),
		cacheWrite: counters("usage_cache_write_input_tokens_total", "Input tokens written to the provider's cache."),
		inputSize:  histograms("operation_input_tokens", "Input tokens in one call to a model.", tokenBuckets()),
		outputSize: histograms("operation_output_tokens", "Output tokens in one call to a model.", tokenBuckets()),
		duration:   histograms("duration_seconds", "Time to the end of a model's reply.", secondBuckets(), "error_type"),
	}

	forPurpose := func(purpose string) *models {
		m := &models{families: families, purpose: purpose, byModel: map[model]*modelSeries{}, others: map[string]func() *modelSeries{}}
		for _, provider := range []string{openAI, anthropic} {
			m.others[provider] = sync.OnceValue(func() *modelSeries { return m.newSeries(model{provider, otherModels}) })
		}
		return m
	}
	return forPurpose("chat"), forPurpose("summary")
}

func (m *models) observe(called model, duration time.Duration, usage tokens.Usage, ok bool) {
	series := m.series(called, ok)
	if ok {
		series.succeeded.Observe(duration.Seconds())
	} else {
		series.failed.Observe(duration.Seconds())
	}
	if usage == (tokens.Usage{}) {
		return
	}
	usage = bounded(usage)
	series.input.Add(float64(usage.Prompt))
	series.output.Add(float64(usage.Completion))
	series.cacheRead.Add(float64(usage.Cached))
	series.cacheWrite.Add(float64(usage.Written))
	series.inputSize.Observe(float64(usage.Prompt))
	series.outputSize.Observe(float64(usage.Completion))
}

func (m *models) series(called model, mayAdd bool) *modelSeries {
	m.mu.RLock()
	series, full := m.byModel[called], len(m.byModel) == maxModelLabels
	m.mu.RUnlock()
	if series == nil && mayAdd && !full {
		series = m.add(model{called.provider, strings.Clone(called.name)})
	}
	if series == nil {
		return m.others[called.provider]()
	}
	return series
}

// add returns nil if other requests have just taken the last labels.
func (m *models) add(called model) *modelSeries {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.byModel) < maxModelLabels {
		m.byModel[called] = m.newSeries(called)
	}
	return m.byModel[called]
}

func (m *models) newSeries(called model) *modelSeries {
	f, labels := m.families, []string{m.purpose, called.provider, strings.ToValidUTF8(called.name, "\uFFFD")}
	return &modelSeries{
		input:      f.input.WithLabelValues(labels...),
		output:     f.output.WithLabelValues(labels...),
		cacheRead:  f.cacheRead.WithLabelValues(labels...),
		cacheWrite: f.cacheWrite.WithLabelValues(labels...),
		inputSize:  f.inputSize.WithLabelValues(labels...),
		outputSize: f.outputSize.WithLabelValues(labels...),
		succeeded:  f.duration.WithLabelValues(append(labels, "")...),
		failed:     f.duration.WithLabelValues(append(labels, "failed")...),
	}
}
