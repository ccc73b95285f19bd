package runfolder

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/work"
)

// WireTotals sums up the calls of stage wire. In JSON it is one flat object, with a key for
// each of [work.Figures].
type WireTotals struct {
	CallTotals
	work.Usage
	ModelCalls, WithoutTokens maybe.Int
	// Cost leaves out the calls that WithoutCost counts.
	Cost, WithoutCost maybe.Int
}

type wireField struct {
	key   string
	value *maybe.Int
}

// fields lists the keys in their released order, and then the figures that came later.
func (w *WireTotals) fields() []wireField {
	fields := []wireField{
		{"calls", &w.Calls}, {"errors", &w.Errors}, {"unfinished", &w.Unfinished}, {"peak", &w.Peak},
		{"input_tokens", &w.InputTokens}, {"output_tokens", &w.OutputTokens},
		{"model_calls", &w.ModelCalls}, {"model_calls_without_tokens", &w.WithoutTokens},
	}
	for _, figure := range work.Figures {
		if !slices.ContainsFunc(fields, func(f wireField) bool { return f.key == figure.Key }) {
			fields = append(fields, wireField{figure.Key, figure.In(&w.Usage)})
		}
	}
	return append(fields, wireField{"model_calls_without_cost", &w.WithoutCost})
}

// MarshalJSON keeps the order of the keys, so that two summaries read well side by side.
func (w WireTotals) MarshalJSON() ([]byte, error) {
	object := []byte("{")
	for _, f := range w.fields() {
		value, _ := f.value.MarshalJSON() // It is a number, or null.
		object = append(append(append(object, `"`+f.key+`":`...), value...), ',')
	}
	return append(object, `"cost_usd":`+cmp.Or(dollars(w.Cost), "null")+"}"...), nil
}

// UnmarshalJSON leaves unknown what an earlier release did not write.
func (w *WireTotals) UnmarshalJSON(data []byte) error {
	var byKey map[string]*float64
	err := json.Unmarshal(data, &byKey)
	for _, f := range w.fields() {
		if count := byKey[f.key]; count != nil {
			*f.value = maybe.Of(int64(*count))
		}
	}
	if cost := byKey["cost_usd"]; cost != nil {
		w.Cost = price.FromDollars(*cost)
	}
	return err
}
