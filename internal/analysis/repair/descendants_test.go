package repair_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/analysis/repair"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestOnlyAProgramThatTheAgentRanIsLeftOut(t *testing.T) {
	const agent, other = 1, 2
	twoCalls := func(root testkit.Drawn) {
		root.Model("m", 10, 20).SentBy(agent)
		root.Model("m", 80, 90).SentBy(agent)
	}
	twoProxied := func(root testkit.Drawn) {
		root.Proxied("m", 10, 20, 1)
		root.Proxied("m", 80, 90, 0)
	}
	for name, c := range map[string]struct {
		draw    func(root testkit.Drawn)
		leftOut int
	}{
		"tests between its calls": {func(root testkit.Drawn) {
			twoCalls(root)
			root.Child("test", 30, 60).SentBy(other).Model("fake", 40, 50).SentBy(other)
		}, 2},
		"a server that it leaves running": {func(root testkit.Drawn) {
			twoCalls(root)
			root.Child("GET", 30, 31).SentBy(other)
			root.Child("GET", 95, 96).SentBy(other)
		}, 2},
		"tests of an agent that sends no spans": {func(root testkit.Drawn) {
			twoProxied(root)
			root.Model("fake", 40, 50).SentBy(other)
		}, 1},
		"tests before and after its proxied calls": {func(root testkit.Drawn) {
			twoProxied(root)
			root.Model("fake", 2, 4).SentBy(other)
			root.Model("fake", 95, 96).SentBy(other)
		}, 2},
		"tests that trace only tools": {func(root testkit.Drawn) {
			root.Inferred("Bash", root.Proxied("m", 10, 20, 1), root.Proxied("m", 80, 90, 0))
			root.Tool("fake", 30, 31).SentBy(other)
			root.Tool("fake", 32, 33).SentBy(other)
		}, 2},
		"tests under the name that all inherit": {func(root testkit.Drawn) {
			root.Model("m", 10, 20).SentBy(agent).Service = root.Service
			root.Model("m", 80, 90).SentBy(agent).Service = root.Service
			root.Model("fake", 40, 50).SentBy(other).Service = root.Service
		}, 1},
		"a worker of its own service": {func(root testkit.Drawn) {
			twoCalls(root)
			root.Model("m", 40, 50).SentBy(other).Service = agent
		}, 0},
		"a server that works for its tool": {func(root testkit.Drawn) {
			twoCalls(root)
			root.Tool("search", 30, 60).SentBy(agent).Child("query", 40, 50).SentBy(other)
		}, 0},
		"the next command of a script": {func(root testkit.Drawn) {
			twoCalls(root)
			root.Model("m", 92, 98).SentBy(other)
		}, 0},
		"a second agent beside it": {func(root testkit.Drawn) {
			twoCalls(root)
			root.Model("m", 15, 50).SentBy(other)
		}, 0},
		"an agent that times only its tools": {func(root testkit.Drawn) {
			twoProxied(root)
			root.Tool("search", 30, 60).SentBy(agent)
		}, 0},
		"an agent with no span of its first call": {func(root testkit.Drawn) {
			twoProxied(root)
			root.Model("m", 79, 91).SentBy(agent)
		}, 0},
	} {
		s := &testkit.Sketch{}
		c.draw(s.Command(100))
		if got := repair.Apply(s.Spans).Unrelated; got != c.leftOut {
			t.Errorf("%s: %d spans are left out, want %d", name, got, c.leftOut)
		}
	}
}
