package dialect

import (
	"strconv"
	"strings"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

var (
	ownStage      = reads(names.StageKey)
	ownKind       = reads(names.KindKey)
	ownBytes      = reads(names.BytesKey)
	ownFiles      = reads(names.FilesKey)
	ownTokens     = reads(names.TokensKey)
	ownPass       = reads(names.PassKey)
	ownUnfinished = reads(names.UnfinishedKey)
	ownAttempt    = reads(names.AttemptKey)
	ownSlots      = reads(names.SlotsKey)
	ownBytesOut   = reads(names.BytesOutKey)
	ownBytesIn    = reads(names.BytesInKey)
	ownStreamed   = reads(names.StreamedKey)
	ownProxied    = reads(names.ProxiedKey)
	ownLongestGap = reads(names.LongestGapKey)
	ownServerTime = reads(names.ServerTimeKey)
	ownToolsAsked = reads(names.ToolsAskedKey)
	ownNotNeeded  = reads(names.ResultsNotNeededKey)
	ownInferred   = reads(names.InferredKey)
	ownAskedBy    = reads(names.AskedByKey)
	ownAnsweredBy = reads(names.AnsweredByKey)
	ownStarted    = reads(names.StartedKey)
	ownUnasked    = reads(names.UsageUnaskedKey)
	ownPhases     = func() (phases [work.CallPhases]key) {
		for phase := range work.CallPhases {
			phases[phase] = reads(names.PhaseKey(phase))
		}
		return phases
	}()

	// conventions are the attributes that show which conventions a span follows.
	conventions = readsAny("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "ai.operationId")
)

// stagebar reads our own attributes. They may be on any producer's span, and
// overrule its dialect.
func stagebar(s *source, r *record) {
	r.Flags |= s.flag(ownUnfinished, span.Unfinished) | s.flag(ownOngoing, span.Ongoing)
	if observation(s, r) {
		return
	}
	if s.count(ownPass).N() > 0 {
		r.Flags |= span.Pass
		if s.count(ownPass).N() == 1 {
			r.Flags |= span.FirstPass
		}
		if strings.HasPrefix(s.name, names.SpanRun+" ") {
			r.Flags |= span.Command
		}
	}
	r.InputTokens = r.InputTokens.Or(s.count(ownTokens))
	stage := work.ParseStage(strings.ToLower(strings.TrimSpace(s.text(ownStage))))
	if stage != work.NoStage {
		r.Stage, r.Bytes, r.Files = stage, s.count(ownBytes), s.count(ownFiles)
		ownCall(s, r)
	}
	ownPurposes(s, r)
	if r.Kind != work.NoCall {
		r.Source = sourceOf(s)
	}
}

// ownCall reads the figures of a span that has a stage, if that makes it a call.
func ownCall(s *source, r *record) {
	switch kind := work.ParseKind(s.text(ownKind)); {
	case kind != work.NoCall:
		r.Kind = kind
	case r.Stage == work.Tool:
		r.Kind = work.ToolCall
	case r.Stage == work.Wire && r.Kind == work.NoCall:
		r.Kind = work.HTTPCall
	}
	if r.Kind == work.NoCall {
		return
	}
	r.Name = callName(r.Name)
	if r.Kind.IsRequest() && r.Name != "" && r.Name != s.name {
		r.Flags |= span.Named
	}
	r.BytesOut, r.BytesIn, r.Attempt = s.count(ownBytesOut), s.count(ownBytesIn), s.count(ownAttempt)
	r.LongestGap, r.ServerTime = s.millis(ownLongestGap), s.millis(ownServerTime).Or(r.ServerTime)
	r.Slots, r.Prompt = s.count(ownSlots), ownPrompt(s)
	if s.has(ownToolsAsked) {
		r.ToolsAsked = maybe.Of(len(s.list(ownToolsAsked)))
	}
	if s.has(ownStreamed) {
		r.streamed(s.isTrue(ownStreamed))
	}
	r.Flags |= s.flag(ownProxied, span.Proxied) | s.flag(ownUnasked, span.UsageUnasked)

	if r.Kind.IsRequest() {
		r.AskedBy, r.ResultsNotNeeded = s.spanID(ownAskedBy), s.count(ownNotNeeded)
	}
	if s.isTrue(ownInferred) && r.Kind == work.ToolCall {
		r.Flags |= span.Inferred
		r.AskedBy, r.AnsweredBy = s.spanID(ownAskedBy), s.spanID(ownAnsweredBy)
		r.Started = s.spanIDs(ownStarted)
		if r.Stage == work.Tool { // Any other is from a rule of the user's.
			r.Stage = ToolStage(r.Name)
		}
	}
	if s.scope == names.Module+"/otelocc" {
		r.Flags |= span.Measured
	}
	if r.Has(span.Measured) || s.has(ownPhases[work.FirstByte]) {
		for phase, k := range ownPhases {
			r.Phases[phase] = s.millis(k)
		}
	}
}

// sourceOf returns a number that differs between two libraries' spans: by their
// scope, or else by the conventions that they follow.
func sourceOf(s *source) uint16 {
	source := s.scopeHash
	for i, k := range conventions {
		if s.has(k) {
			source ^= 1 << i
		}
	}
	return source
}

// callName returns NAME from "wire NAME" and "execute_tool NAME".
func callName(spanName string) string {
	prefix, name, _ := strings.Cut(spanName, " ")
	if prefix == work.Wire.String() || prefix == names.SpanTool && name != "" {
		return name
	}
	return spanName
}

// flag returns the flag if the attribute is true, and otherwise none.
func (s *source) flag(k key, flag span.Flags) span.Flags {
	if s.isTrue(k) {
		return flag
	}
	return 0
}

// spanID reads an id in hex. One that is missing or malformed is 0, which no span has.
func (s *source) spanID(k key) uint64 {
	if !s.has(k) {
		return 0
	}
	id, _ := strconv.ParseUint(s.text(k), 16, 64)
	return id
}

// spanIDs reads a list of them, and returns nil for none.
func (s *source) spanIDs(k key) *[]uint64 {
	if !s.has(k) {
		return nil
	}
	var ids []uint64
	for _, text := range s.texts(k) {
		if id, err := strconv.ParseUint(text, 16, 64); err == nil && id != 0 {
			ids = append(ids, id)
		}
	}
	return &ids
}

func (r *record) streamed(yes bool) {
	r.Flags &^= span.Streamed | span.NotStreamed
	if yes {
		r.Flags |= span.Streamed
	} else {
		r.Flags |= span.NotStreamed
	}
}
