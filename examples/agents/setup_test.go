//go:build agents && linux

package agents

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
)

// agent says how to install one agent and keep it offline. In its texts, {url} stands for
// the scripted model and {work} for the working folder.
type agent struct {
	name, npmPackage, version string
	args                      []string
	// env and files turn its updates and statistics off. Files are pairs of a path in its
	// home and a content.
	env, files []string
	// baseURL is the variable that points it at the model, as VAR=URL.
	baseURL string
	// script reads two files together, runs check.sh and then searches.
	script [][]toolCall
}

// The prompt and the key must reach no run folder and no collector.
const prompt, key = "CANARY: run the check", "sk-ant-CANARY-made-up"

var agents = []agent{{
	name: "claude", npmPackage: "@anthropic-ai/claude-code", version: "2.1.358",
	args:    []string{"-p", prompt, "--allowedTools", "Read,Grep,Bash(./check.sh:*)"},
	env:     []string{"ANTHROPIC_API_KEY=" + key, "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
	baseURL: "ANTHROPIC_BASE_URL={url}",
	script: [][]toolCall{
		{{"Read", `{"file_path":"{work}/one.txt"}`}, {"Read", `{"file_path":"{work}/two.txt"}`}},
		{{"Bash", `{"command":"./check.sh CANARY"}`}},
		{{"Grep", `{"pattern":"CANARY"}`}},
	},
}, {
	name: "codex", npmPackage: "@openai/codex", version: "0.177.3",
	args: []string{"exec", "--sandbox", "danger-full-access", prompt},
	env:  []string{"CODEX_API_KEY=" + key},
	files: []string{".codex/config.toml", `openai_base_url = "{url}/v1"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false, remote_plugin = false, api_key_model_discovery = false, ` +
		`model_catalog_lookup = false, daemon_auto_start = false, daemon_updates = false, in_app_updates = false }`},
	baseURL: "CODEX_TEST_URL={url}/v1",
	script: [][]toolCall{
		{codexRuns("cat one.txt"), codexRuns("cat two.txt")},
		{codexRuns("./check.sh CANARY")},
		{codexRuns("grep CANARY one.txt")},
	},
}, {
	name: "gemini", npmPackage: "@google/gemini-cli", version: "0.72.0",
	args: []string{"--yolo", "--model", "gemini-2.5-flash", "-p", prompt},
	env:  []string{"GEMINI_API_KEY=" + key, "GEMINI_CLI_TRUST_WORKSPACE=true"},
	files: []string{".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}},
		"privacy": {"usageStatisticsEnabled": false},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`},
	baseURL: "GOOGLE_GEMINI_BASE_URL={url}",
	script: [][]toolCall{
		{{"read_file", `{"file_path":"one.txt"}`}, {"read_file", `{"file_path":"two.txt"}`}},
		{{"run_shell_command", `{"command":"./check.sh CANARY"}`}},
		{{"grep_search", `{"pattern":"CANARY"}`}},
	},
}, {
	name: "opencode", npmPackage: "opencode-ai", version: "1.19.5",
	args: []string{"run", "--model", "anthropic/claude-sonnet-4-5", prompt},
	env: []string{
		"ANTHROPIC_API_KEY=" + key, "npm_config_offline=true",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
	},
	files:   []string{".config/opencode/opencode.json", `{"share": "disabled"}`},
	baseURL: "ANTHROPIC_BASE_URL={url}/v1",
	script: [][]toolCall{
		{{"read", `{"filePath":"{work}/one.txt"}`}, {"read", `{"filePath":"{work}/two.txt"}`}},
		{{"bash", `{"command":"./check.sh CANARY","description":"check"}`}},
		{{"grep", `{"pattern":"CANARY"}`}},
	},
}}

// codexRuns returns Codex's one tool, whose input is a program that calls the others.
func codexRuns(command string) toolCall {
	return toolCall{"exec", `text(await tools.exec_command({cmd: "` + command + `"}))`}
}

// check takes a second, and notes its own clock in milliseconds.
const check = `#!/bin/sh
began=$(date +%s%3N)
sleep 1
echo $(($(date +%s%3N) - began)) > .git/check-ms
`

// stage is an agent with a home, a repository and a model of its own.
type stage struct {
	agent
	t     testing.TB
	root  string
	work  string
	model *model
	fill  *strings.Replacer
}

func newStage(t testing.TB, a agent) *stage { return newStageOn(t, a, plainServer) }

func plainServer(_ *stage, handler http.Handler) *httptest.Server { return httptest.NewServer(handler) }

func newStageOn(t testing.TB, a agent, serve func(*stage, http.Handler) *httptest.Server) *stage {
	s := &stage{agent: a, t: t, root: t.TempDir(), model: &model{}}
	s.work = testkit.Write(t, filepath.Join(s.root, "work"), "one.txt", "CANARY\n", "two.txt", "two\n", "check.sh", check)
	testkit.Must(t, os.Chmod(filepath.Join(s.work, "check.sh"), 0o755))
	testkit.Must(t, exec.Command("git", "init", "-q", s.work).Run())

	server := serve(s, s.model)
	s.fill = strings.NewReplacer("{url}", server.URL, "{work}", s.work)
	for _, step := range a.script {
		step = slices.Clone(step)
		for i := range step {
			step[i].input = s.fill.Replace(step[i].input)
		}
		s.model.script = append(s.model.script, step)
	}
	t.Cleanup(server.Close)
	s.write(append([]string{".keep", ""}, a.files...)...)
	return s
}

// write adds files to the agent's home.
func (s *stage) write(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		testkit.Write(s.t, filepath.Join(s.root, "home"), pairs[i], s.fill.Replace(pairs[i+1]))
	}
}

// start runs a command to its end in the agent's surroundings, and returns all that it printed.
func (s *stage) start(commandLine ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, commandLine[0], commandLine[1:]...)
	cmd.Dir, cmd.WaitDelay = s.work, time.Second
	cmd.Env = append([]string{
		"HOME=" + filepath.Join(s.root, "home"), "PATH=" + os.Getenv("PATH"), "PWD=" + s.work,
		"SHELL=/bin/bash", "LANG=C.UTF-8",
		"DO_NOT_TRACK=1", "AWS_EC2_METADATA_DISABLED=true", "METADATA_SERVER_DETECTION=none", s.fill.Replace(s.baseURL),
	}, s.env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v: %v\n%s", commandLine, err, out)
	}
	return string(out)
}

// commandLine names the copy that we installed, and never one on the PATH.
func (s *stage) commandLine() []string {
	return append([]string{filepath.Join(os.Getenv(installVariable), s.name, "node_modules", ".bin", s.name)}, s.args...)
}

// measure runs stagebar run with these arguments. go test -artifacts keeps the run folder.
func (s *stage) measure(args ...string) (run testkit.Folder, output string) {
	s.t.Helper()
	run = testkit.Folder{T: s.t, Dir: filepath.Join(s.t.ArtifactDir(), "run")}
	return run, s.start(slices.Concat([]string{os.Getenv(binaryVariable), "run", "--out", run.Dir}, args)...)
}
