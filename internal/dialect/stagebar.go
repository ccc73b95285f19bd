package dialect

import (
	"math"
	"strings"

	"github.com/stagebar/stagebar/internal/conv"
	"github.com/stagebar/stagebar/internal/timeline"
)

var (
	ownStage      = reads(conv.StageKey)
	ownKind       = reads(conv.KindKey)
	ownBytes      = reads(conv.BytesKey)
	ownFiles      = reads(conv.FilesKey)
	ownTokens     = reads(conv.TokensKey)
	ownPass       = reads(conv.PassKey)
	ownUnfinished = reads(conv.UnfinishedKey)
	ownAttempt    = reads(conv.AttemptKey)
	ownBytesOut   = reads(conv.BytesOutKey)
	ownBytesIn    = reads(conv.BytesInKey)
	ownStreamed   = reads(conv.StreamedKey)
	ownProxied    = reads(conv.ProxiedKey)
	ownPhases     = func() (phases [conv.CallPhases]key) {
		for phase := range conv.CallPhases {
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
		r.Flags |= timeline.Unfinished
	}
	r.InputTokens = r.InputTokens.Or(s.count(ownTokens))
	stage := conv.ParseStage(strings.ToLower(strings.TrimSpace(s.text(ownStage))))
	if stage == conv.NoStage {
		return
	}
	r.Stage, r.Bytes, r.Files = stage, s.count(ownBytes), s.count(ownFiles)
	switch kind := conv.ParseKind(s.text(ownKind)); {
	case kind != conv.NoCall:
		r.Kind = kind
	case stage == conv.Tool:
		r.Kind = conv.ToolCall
	case stage == conv.Wire && r.Kind == conv.NoCall:
		r.Kind = conv.HTTPCall
	}
	if r.Kind == conv.NoCall {
		return
	}
	r.Name = callName(r.Name)
	r.BytesOut, r.BytesIn, r.Attempt = s.count(ownBytesOut), s.count(ownBytesIn), s.count(ownAttempt)
	if s.has(ownStreamed) {
		r.streamed(s.isTrue(ownStreamed))
	}
	if s.isTrue(ownProxied) {
		r.Flags |= timeline.Proxied
	}
	if s.scope == conv.Module+"/otelocc" {
		r.Flags |= timeline.Measured
	}
	if r.Has(timeline.Measured) || s.has(ownPhases[conv.FirstByte]) {
		for phase, k := range ownPhases {
			r.Phases[phase] = s.millis(k)
		}
	}
}

// callName returns NAME from "wire NAME" and "execute_tool NAME".
func callName(spanName string) string {
	prefix, name, _ := strings.Cut(spanName, " ")
	if prefix == conv.Wire.String() || prefix == conv.SpanTool && name != "" {
		return name
	}
	return spanName
}

func (r *record) streamed(yes bool) {
	r.Flags &^= timeline.Streamed | timeline.NotStreamed
	if yes {
		r.Flags |= timeline.Streamed
	} else {
		r.Flags |= timeline.NotStreamed
	}
}
