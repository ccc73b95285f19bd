package codec

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// An empty span is 2 or 3 bytes long, and takes over 200 once it is decoded. So
// the memory that a document would take is estimated first, and one that would
// grow much more than real spans do is refused.
const (
	spanCost  = 256 // in bytes, for a span, a scope or a resource
	partCost  = 48  // for an attribute; a value takes half of that, an event or a link twice
	maxGrowth = 8
	freeCost  = 16 << 20 // Small documents may be as dense as they like.
)

var errTooDense = errors.New("it is mostly empty spans or attributes, with no real timestamps or names, " +
	"and would take over the limit of 8 times its size in memory")

func affordable(cost, size int) bool { return cost <= freeCost+maxGrowth*size }

// needsEstimate spares the many small documents a pass over their bytes.
func needsEstimate(size int) bool { return !affordable(size/2*spanCost, size) }

// checkJSONDensity counts commas, since an element of an array can be as short
// as "{}," or "null,". The arrays of resources, scopes and spans are at depths
// 2, 4 and 6.
func checkJSONDensity(data []byte) error {
	if !needsEstimate(len(data)) {
		return nil
	}
	cost, depth, inString := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && (depth == 2 || depth == 4 || depth == 6):
			cost += spanCost
		case c == ',':
			cost += partCost
		}
	}
	if !affordable(cost, len(data)) {
		return errTooDense
	}
	return nil
}

// message is one of OTLP's protobuf messages: what it costs, and which of its
// fields hold other messages.
type message struct {
	cost   int
	fields map[protowire.Number]*message
}

var tracesMessage = func() *message {
	type fields = map[protowire.Number]*message
	value := &message{cost: partCost / 2}
	attribute := &message{partCost, fields{2: value}}
	value.fields = fields{5: {0, fields{1: value}}, 6: {0, fields{1: attribute}}} // an array, a map
	event := &message{2 * partCost, fields{3: attribute}}
	link := &message{2 * partCost, fields{4: attribute}}
	span := &message{spanCost, fields{9: attribute, 11: event, 13: link}}
	scope := &message{spanCost, fields{1: {0, fields{3: attribute}}, 2: span}}
	entity := &message{cost: 2 * partCost}
	resource := &message{spanCost, fields{1: {0, fields{1: attribute, 3: entity}}, 2: scope, 1000: scope}}
	return &message{0, fields{1: resource}}
}()

func checkProtoDensity(data []byte) error {
	if needsEstimate(len(data)) && !affordable(tracesMessage.estimate(data, 0), len(data)) {
		return errTooDense
	}
	return nil
}

// estimate stops at a fault in the encoding or the nesting, which the decoder reports.
func (m *message) estimate(data []byte, depth int) int {
	cost := m.cost
	for len(data) > 0 && depth < MaxDepth {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		if inner := m.fields[number]; inner != nil && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			content, _ := protowire.ConsumeBytes(data[tag:])
			cost += inner.estimate(content, depth+1)
		}
		data = data[length:]
	}
	return cost
}
