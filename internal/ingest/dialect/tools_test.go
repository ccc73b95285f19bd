package dialect_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/ingest/dialect"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAnAgentsOwnToolsAddToTheWellKnownOnes(t *testing.T) {
	tools := dialect.Tools{"peek": work.Pack}
	testkit.Equal(t, []work.Stage{tools.Stage("peek"), tools.Stage("Grep"), tools.Stage("bash")},
		[]work.Stage{work.Pack, work.Walk, work.Tool})

	traces, _ := sketch("", "execute_tool peek", "gen_ai.operation.name=execute_tool gen_ai.tool.name=peek")
	tools.Rules().Apply(traces)
	s := dialect.Read(traces).Spans[0]
	testkit.Equal(t, s.Stage, work.Pack)
	testkit.Equal(t, s.Kind, work.ToolCall)
}
