package work

import (
	"slices"
)

// Stage is a part of an agent's work that can own time.
type Stage uint8

// The stages, in the order of the report. Other and Idle are mostly the time that no
// staged span owns. Only a hook is a span of the first, and a stop or a sleep of the second.
const (
	NoStage Stage = iota
	Walk
	Pack
	Wire
	Parse
	Tool
	Apply
	Wait
	Other
	Idle
)

var stageNames = []string{"", "walk", "pack", "wire", "parse", "tool", "apply", "wait", "other", "idle"}

func (s Stage) String() string { return stageNames[s] }

// SpanStages lists the names that a span may give as its stage.
func SpanStages() []string { return stageNames[Walk:Other] }

// ParseStage returns the stage that a span names, or NoStage.
func ParseStage(name string) Stage {
	return Stage(slices.Index(SpanStages(), name) + 1)
}

// Phase is a stretch of a wire call.
type Phase uint8

// The phases. A call passes through those up to Stream in this order.
const (
	Queue Phase = iota
	DNS
	Connect
	TLS
	Send
	FirstByte
	FirstToken
	Stream
	Backoff
	Unphased
)

// CallPhases is the number of phases that lie inside a call.
const CallPhases = Stream + 1

var phaseNames = [...]string{
	"queue", "dns", "connect", "tls", "send", "first_byte", "first_token", "stream", "backoff", "other",
}

func (p Phase) String() string { return phaseNames[p] }

// Row returns the phase's name in pack_graph.csv.
func (p Phase) Row() string { return phaseRows[p] }

var phaseRows = func() (rows [len(phaseNames)]string) {
	for p, name := range phaseNames {
		rows[p] = "wire." + name
	}
	return rows
}()

// Kind says what sort of call a span is.
type Kind uint8

// The kinds of call.
const (
	NoCall Kind = iota
	ModelCall
	ToolCall
	HTTPCall
)

var kindNames = []string{"", "model", "tool", "http"}

func (k Kind) String() string { return kindNames[k] }

// IsRequest reports whether the call goes over the network.
func (k Kind) IsRequest() bool { return k == ModelCall || k == HTTPCall }

// ParseKind returns the kind with that name, or NoCall.
func ParseKind(name string) Kind { return Kind(max(slices.Index(kindNames, name), 0)) }

// RowNames lists the rows of pack_graph.csv, in order.
func RowNames() (names []string) {
	for stage := Walk; stage <= Idle; stage++ {
		names = append(names, stage.String())
		for phase := Queue; stage == Wire && phase <= Unphased; phase++ {
			names = append(names, phase.Row())
		}
	}
	return names
}
