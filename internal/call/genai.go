package otelocc

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/modelapi"
)

// modelKey is what the calls to one model have in common.
type modelKey struct {
	operation, provider, requested, answered string
	address, port                            attribute.KeyValue
}

func (x *exchange) modelKey(api modelapi.API, requested string, facts modelapi.Facts) modelKey {
	address, port := x.server()
	return modelKey{
		cmp.Or(x.route.Operation, api.Operation()), api.Provider(x.request.URL), modelapi.ModelName(requested), facts.Model, address, port,
	}
}

// modelAttributes are a model's attributes, ready for its spans and its metrics.
type modelAttributes struct {
	span, all           []attribute.KeyValue
	call, input, output []metric.RecordOption
}

func (m *modelAttributes) with(more ...attribute.KeyValue) []metric.RecordOption {
	return []metric.RecordOption{metric.WithAttributeSet(attribute.NewSet(slices.Concat(m.all, more)...))}
}

// modelCache spares each call the building of three attribute sets.
type modelCache struct {
	mu    sync.Mutex
	known map[modelKey]*modelAttributes
}

const maxCachedModels = 64

func (c *modelCache) get(key modelKey) *modelAttributes {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m := c.known[key]; m != nil {
		return m
	}
	m := &modelAttributes{span: []attribute.KeyValue{
		semconv.GenAIOperationNameKey.String(key.operation), semconv.GenAIProviderNameKey.String(key.provider),
	}}
	if key.requested != "" {
		m.span = append(m.span, semconv.GenAIRequestModel(key.requested))
	}
	if key.answered != "" {
		m.span = append(m.span, semconv.GenAIResponseModel(key.answered))
	}
	m.all = append(slices.Clip(m.span), key.address, key.port)
	m.call, m.input, m.output = m.with(), m.with(semconv.GenAITokenTypeInput), m.with(semconv.GenAITokenTypeOutput)
	if c.known == nil || len(c.known) >= maxCachedModels {
		c.known = map[modelKey]*modelAttributes{}
	}
	c.known[key] = m
	return m
}

// describeModel notes the gen_ai.* attributes, and records the conventional metrics.
func (x *exchange) describeModel(key modelKey, facts modelapi.Facts, errorType string, length time.Duration) {
	m, usage := x.transport.models.get(key), facts.Usage
	x.note(m.span...)
	x.noteCount(semconv.GenAIUsageInputTokensKey, usage.Input)
	x.noteCount(semconv.GenAIUsageOutputTokensKey, usage.Output)
	x.noteCount(semconv.GenAIUsageCacheReadInputTokensKey, usage.CacheRead)
	x.noteCount(semconv.GenAIUsageCacheCreationInputTokensKey, usage.CacheWrite)
	x.noteCount(semconv.GenAIUsageReasoningOutputTokensKey, usage.Reasoning)
	if facts.Finish != "" {
		x.note(semconv.GenAIResponseFinishReasons(facts.Finish))
	}
	if facts.Streamed && x.firstChunk > 0 {
		x.note(semconv.GenAIResponseTimeToFirstChunk(x.firstChunk.Seconds()))
		x.meters.FirstChunk.Inst().Record(x.ctx, x.firstChunk.Seconds(), m.call...)
	}
	outcome := m.call
	if errorType != "" {
		outcome = m.with(semconv.ErrorTypeKey.String(errorType))
	}
	x.meters.ModelDuration.Inst().Record(x.ctx, length.Seconds(), outcome...)
	if usage.Input.Known() {
		x.meters.TokenUsage.Inst().Record(x.ctx, usage.Input.N(), m.input...)
	}
	if usage.Output.Known() {
		x.meters.TokenUsage.Inst().Record(x.ctx, usage.Output.N(), m.output...)
	}
}

func (x *exchange) noteCount(key attribute.Key, count maybe.Int) {
	if count.Known() {
		x.note(key.Int64(count.N()))
	}
}
