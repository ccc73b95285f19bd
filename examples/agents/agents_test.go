//go:build agents && linux

package agents

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// wantWhole checks a run against what the model and the script know.
func (s *stage) wantWhole(t *testing.T, run testkit.Folder, output string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Log(output)
		}
	}()
	calls := run.Table("calls.csv")
	served := s.model.count()
	testkit.Equal(t, len(calls.Where("kind", "model")), served)
	testkit.Equal(t, run.Summary("[wire.input_tokens,wire.output_tokens,turns.count]"),
		fmt.Sprintf("[%d,%d,1]", served*inputTokens, served*outputTokens))

	var asked []string
	for _, tool := range slices.Concat(s.script...) {
		asked = append(asked, tool.name)
	}
	testkit.Equal(t, calls.Where("kind", "tool").Column("name"), asked)

	owners := run.Table("owners.csv")
	if len(owners.Where("owner", "(start-up)")) == 0 {
		t.Errorf("no start-up among the owners %v", owners.Column("owner"))
	}
	testkit.Lacks(t, strings.Join(owners.Column("process"), "\n")+"\n", s.name+"\n", "node\n", "sh -c", "sleep")
	// The script's own clock leaves out the start of its shell, so ours may show more.
	var seen float64
	for _, row := range owners.Where("process", "check.sh") {
		seen += row.Number(t, "ms")
	}
	own, err := strconv.ParseFloat(strings.TrimSpace(testkit.Read(t, s.work, ".git", "check-ms")), 64)
	testkit.Must(t, err)
	if seen < own/2 || seen > own*2 {
		t.Errorf("check.sh took %.0f ms by its own clock, and %.0f by ours", own, seen)
	}
	testkit.Lacks(t, run.Text("trace.jsonl")+run.Text("report.txt"), "CANARY")
}

func TestAKnownAgentNeedsNoSetUp(t *testing.T) {
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			s, collector := newStage(t, a), testkit.NewCollector(t)
			run, output := s.measure(append([]string{"--proxy", "auto", "--otlp", collector.URL, "--"}, s.commandLine()...)...)
			s.wantWhole(t, run, output)
			testkit.Has(t, output, "for this run of", "a proxy to 127.0.0.1")
			testkit.Has(t, run.Text("trace.jsonl"), "stagebar.wire.proxied")
			if tools := run.Table("calls.csv").Where("kind", "tool"); len(tools.Where("inferred", "false")) == 0 {
				t.Errorf("the agent timed none of its %d tool calls", len(tools))
			}
			testkit.Has(t, collector.Text(), "check.sh")
			testkit.Lacks(t, collector.Text(), "CANARY")
		})
	}
}

func TestTheProxyAloneNamesTheTools(t *testing.T) {
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			s := newStage(t, a)
			// Behind a shell it is an agent that we have never met. opencode sends spans to any endpoint.
			script := `unset OTEL_EXPORTER_OTLP_ENDPOINT; "$@"`
			if a.name == "codex" {
				script += ` -c openai_base_url="$CODEX_TEST_URL"`
			}
			args := []string{"--no-presets", "--proxy", s.fill.Replace(a.baseURL), "--", "sh", "-c", script, "sh"}
			run, output := s.measure(append(args, s.commandLine()...)...)
			s.wantWhole(t, run, output)
			testkit.Equal(t, run.Table("calls.csv").Where("kind", "tool").Where("inferred", "false"), nil)
		})
	}
}

// Variables that the agent would not follow name a second server, which must get nothing.
func TestTheKeyGoesWhereTheAgentsFilesSay(t *testing.T) {
	for name, files := range map[string][]string{
		"claude":   {".claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "{url}"}}`},
		"codex":    nil, // It always has its server in a file.
		"gemini":   {"../work/.env", "GOOGLE_GEMINI_BASE_URL={url}"},
		"opencode": {".config/opencode/opencode.jsonc", `{"provider": {"anthropic": {"options": {"baseURL": "{url}/v1"}}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			s, other := newStage(t, named(name)), testkit.NewCollector(t)
			s.write(files...)
			s.baseURL, s.env = "ANTHROPIC_BASE_URL="+other.URL, append(slices.Clip(s.env), "OPENAI_BASE_URL="+other.URL)
			run, output := s.measure(append([]string{"--no-presets", "--proxy", "auto", "--"}, s.commandLine()...)...)
			s.wantWhole(t, run, output)
			testkit.Equal(t, len(other.Requests()), 0)
		})
	}
}

func named(name string) agent {
	return agents[slices.IndexFunc(agents, func(a agent) bool { return a.name == name })]
}

func TestAHookAndAnMCPServerAreToldApart(t *testing.T) {
	s := newStage(t, named("claude"))
	testkit.Write(t, s.work, "greet.sh", "sleep 1", "server.js", mcpServer)
	s.write(".claude/settings.json",
		`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh greet.sh"}]}]}}`)
	s.args = append(slices.Clip(s.args), "--mcp-config",
		`{"mcpServers": {"idle": {"command": "node", "args": ["server.js"]}}}`)
	run, output := s.measure(append([]string{"--proxy", "auto", "--"}, s.commandLine()...)...)
	s.wantWhole(t, run, output)

	marked := func(key string) (spans []string) {
		query := `resourceSpans.#.scopeSpans.#.spans.#(attributes.#(key=="` + key + `"))#|@flatten:{"deep":true}`
		for line := range strings.Lines(run.Text("trace.jsonl")) {
			for _, span := range gjson.Get(line, query).Array() {
				// The unfinished copies were written on the way, in case of a kill.
				if !span.Get(`attributes.#(key=="stagebar.unfinished")`).Exists() {
					spans = append(spans, span.Get("name").Str)
				}
			}
		}
		return spans
	}
	testkit.Equal(t, marked("stagebar.process.hook"), []string{"greet.sh"})
	testkit.Equal(t, marked("stagebar.process.helper"), []string{"server.js"})
}

// mcpServer offers nothing, and waits.
const mcpServer = `require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, params} = JSON.parse(line)
  const result = {protocolVersion: params?.protocolVersion, capabilities: {}, serverInfo: {name: "idle", version: "1"}}
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result}))
})`
