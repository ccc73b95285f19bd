package main

import (
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestWhatIfScalesAnOwnerAsItsUserTypesIt(t *testing.T) {
	s, trace := newShell(t), testdata("traces", "ai7-retry.otlp.json")
	byStage := s.json("saved_ms", "whatif", trace, "--scale", "tool=0")
	testkit.Equal(t, s.json("[change,saved_ms]", "whatif", trace, "--scale", " SEARCH = 0"),
		`["scale search=0",`+byStage+`]`)
	s.refuses(2, `"think" is no stage, owner or process`, "whatif", trace, "--scale", "think=2")
}
