package call

import (
	"cmp"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// modelKey is what the calls to one model have in common.
type modelKey struct {
	operation, provider, requested, answered string
	address, port                            attribute.KeyValue
}

func (c *Call) modelKey(api modelapi.API, facts *modelapi.Facts) modelKey {
	address, port := c.server()
	if c.client.OmitGenAI {
		return modelKey{address: address, port: port}
	}
	operation := cmp.Or(c.Route.Operation, api.Operation())
	if c.Route.API == modelapi.Bedrock { // It passes on other makers' formats.
		api = modelapi.Bedrock
	}
	requested := modelapi.ModelName(cmp.Or(c.Route.Model, c.request.model))
	return modelKey{operation, api.Provider(c.URL), requested, facts.Model, address, port}
}

// modelAttributes are a model's attributes, ready for its spans and its metrics.
type modelAttributes struct {
	span, all           []attribute.KeyValue
	call, input, output []metric.RecordOption
	add                 []metric.AddOption
}

func (m *modelAttributes) with(more ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(slices.Concat(m.all, more)...))
}

// modelCache spares each call the building of its attribute sets.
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
	m := &modelAttributes{}
	if key.operation != "" {
		m.span = append(m.span,
			semconv.GenAIOperationNameKey.String(key.operation), semconv.GenAIProviderNameKey.String(key.provider))
	}
	if key.requested != "" {
		m.span = append(m.span, semconv.GenAIRequestModel(key.requested))
	}
	if key.answered != "" {
		m.span = append(m.span, semconv.GenAIResponseModel(key.answered))
	}
	m.all = append(slices.Clip(m.span), key.address, key.port)
	m.call, m.add = []metric.RecordOption{m.with()}, []metric.AddOption{m.with()}
	m.input = []metric.RecordOption{m.with(semconv.GenAITokenTypeInput)}
	m.output = []metric.RecordOption{m.with(semconv.GenAITokenTypeOutput)}
	if c.known == nil || len(c.known) >= maxCachedModels {
		c.known = map[modelKey]*modelAttributes{}
	}
	c.known[key] = m
	return m
}

// describeModel notes the gen_ai.* attributes, and records a model call's metrics.
func (c *Call) describeModel(api modelapi.API, facts *modelapi.Facts, errorType string) {
	m := c.client.models.get(c.modelKey(api, facts))
	if c.reply.hasToken {
		c.meters.FirstToken.Record(c.ctx, c.reply.firstToken.Seconds(), m.call...)
	}
	if c.client.OmitGenAI {
		return
	}
	c.Note(m.span...)
	if facts.Finish != "" {
		c.Note(semconv.GenAIResponseFinishReasons(facts.Finish))
	}
	if facts.Streamed && facts.Events > 0 {
		c.Note(semconv.GenAIResponseTimeToFirstChunk(c.reply.firstChunk.Seconds()))
		c.meters.FirstChunk.Inst().Record(c.ctx, c.reply.firstChunk.Seconds(), m.call...)
	}
	outcome := m.call
	if errorType != "" {
		outcome = []metric.RecordOption{m.with(semconv.ErrorTypeKey.String(errorType))}
	}
	c.meters.ModelDuration.Inst().Record(c.ctx, c.end.Sub(c.Start).Seconds(), outcome...)

	for figure, value := range facts.Usage.Each {
		c.Note(figure.Attribute.Int64(value))
	}
	observe := func(tokens maybe.Int, options []metric.RecordOption) {
		if tokens.Known() {
			c.meters.TokenUsage.Inst().Record(c.ctx, tokens.N(), options...)
		}
	}
	// These are parts of the input and the output, so they are not in that histogram.
	count := func(tokens maybe.Int, counter metric.Int64Counter) {
		if tokens.Known() {
			counter.Add(c.ctx, tokens.N(), m.add...)
		}
	}
	observe(facts.Usage.InputTokens, m.input)
	observe(facts.Usage.OutputTokens, m.output)
	count(facts.Usage.CachedTokens, c.meters.CacheRead)
	count(facts.Usage.CacheWriteTokens, c.meters.CacheWrite)
	count(facts.Usage.ReasoningTokens, c.meters.Reasoning)
}
