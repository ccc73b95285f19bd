package dialect

import (
	"math"
	"strings"

	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/span"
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
	ownBytesOut   = reads(names.BytesOutKey)
	ownBytesIn    = reads(names.BytesInKey)
	ownStreamed   = reads(names.StreamedKey)
	ownProxied    = reads(names.ProxiedKey)
	ownPhases     = func() (phases [names.CallPhases]key) {
		for phase := range names.CallPhases {
			phases[phase] = reads(phase.Key())
		}
		return phases
	}()
)

// stagebar reads our own attributes. They may be on any producer's span, and
// overrule its dialect.
func stagebar(s *source, r *record) {
	r.Pass = int32(min(s.count(ownPass).N(), math.MaxInt32))
	if s.isTrue(ownUnfinished) {
		r.Flags |= span.Unfinished
	}
	r.InputTokens = r.InputTokens.Or(s.count(ownTokens))
	stage := names.ParseStage(strings.ToLower(strings.TrimSpace(s.text(ownStage))))
	if stage == names.NoStage {
		return
	}
	r.Stage, r.Bytes, r.Files = stage, s.count(ownBytes), s.count(ownFiles)
	switch kind := names.ParseKind(s.text(ownKind)); {
	case kind != names.NoCall:
		r.Kind = kind
	case stage == names.Tool:
		r.Kind = names.ToolCall
	case stage == names.Wire && r.Kind == names.NoCall:
		r.Kind = names.HTTPCall
	}
	if r.Kind == names.NoCall {
		return
	}
	r.Name = callName(r.Name)
	r.BytesOut, r.BytesIn, r.Attempt = s.count(ownBytesOut), s.count(ownBytesIn), s.count(ownAttempt)
	if s.has(ownStreamed) {
		r.streamed(s.isTrue(ownStreamed))
	}
	if s.isTrue(ownProxied) {
		r.Flags |= span.Proxied
	}
	if s.scope == names.Module+"/otelocc" {
		r.Flags |= span.Measured
	}
	if r.Has(span.Measured) || s.has(ownPhases[names.FirstByte]) {
		for phase, k := range ownPhases {
			r.Phases[phase] = s.millis(k)
		}
	}
}

// callName returns NAME from "wire NAME" and "execute_tool NAME".
func callName(spanName string) string {
	prefix, name, _ := strings.Cut(spanName, " ")
	if prefix == names.Wire.String() || prefix == names.SpanTool && name != "" {
		return name
	}
	return spanName
}

func (r *record) streamed(yes bool) {
	r.Flags &^= span.Streamed | span.NotStreamed
	if yes {
		r.Flags |= span.Streamed
	} else {
		r.Flags |= span.NotStreamed
	}
}
