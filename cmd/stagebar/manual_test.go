package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/testkit"
)

// manual returns each page's text by its path.
func manual(t *testing.T) map[string]string {
	pages := map[string]string{}
	paths := must(filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md")))
	for _, path := range append(paths, filepath.Join(testkit.Root(), "README.md")) {
		pages[path] = testkit.Read(t, path)
	}
	return pages
}

func blocks(t *testing.T, info string) (found []string) {
	for _, page := range manual(t) {
		for _, match := range regexp.MustCompile("(?s)```"+info+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
			found = append(found, match[1])
		}
	}
	if len(found) == 0 {
		t.Fatal("the manual has no block of ", info)
	}
	return found
}

func TestTheManualsCodeCompiles(t *testing.T) {
	t.Parallel()
	source := `package main
import ("bytes"; "context"; "net/http"; "os"; "time"; sdktrace "go.opentelemetry.io/otel/sdk/trace")
import "go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
` + blocks(t, "go imports")[0] + `
var (ctx context.Context; tp *sdktrace.TracerProvider; sampler sdktrace.Sampler; reply []byte)
var search func(context.Context, *http.Client) error
func main() {}
`
	for _, block := range blocks(t, "go") {
		if strings.Contains(block, "client :=") {
			block += "_ = client\n"
		}
		source += "func _() error {\n" + block + "return nil\n}\n"
	}
	dir := testkit.Write(t, t.TempDir(), "main.go", source)
	goTool(t, "build", "-o", os.DevNull, filepath.Join(dir, "main.go"))
}

func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	for _, block := range blocks(t, "sh tested") {
		s := newShell(t, "docs/a.md", "text", "cmd/main.go", "package main")
		for line := range strings.Lines(block) {
			line, _, _ = strings.Cut(line, " #")
			s.ok(strings.Fields(line)[1:]...)
		}
	}
}

var (
	flagName    = regexp.MustCompile(`--[a-z][a-z-]+`)
	quotedFlag  = regexp.MustCompile("`(--[a-z][a-z-]+)")
	commandLine = regexp.MustCompile(
		"stagebar (demo|profile|run|try|report|diff|whatif|plot|push|mock|watch) ([^`\n]*)")
)

func TestTheManualHasOnlyFlagsThatExist(t *testing.T) {
	flags, all := map[string][]string{}, []string{}
	for _, cmd := range rootCommand(console{}).Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags[cmd.Name()] = append(flags[cmd.Name()], "--"+flag.Name) })
		all = append(all, flags[cmd.Name()]...)
	}
	for path, page := range manual(t) {
		for _, match := range quotedFlag.FindAllStringSubmatch(page, -1) {
			if !slices.Contains(all, match[1]) {
				t.Errorf("%s has %s, which no command takes", path, match[1])
			}
		}
		for _, match := range commandLine.FindAllStringSubmatch(page, -1) {
			own, _, _ := strings.Cut(match[2], "-- ")
			for _, flag := range flagName.FindAllString(own, -1) {
				if !slices.Contains(flags[match[1]], flag) {
					t.Errorf("%s: %s has no %s", path, match[1], flag)
				}
			}
		}
	}
}

func TestTheManualHasEveryNameAndNoBrokenLink(t *testing.T) {
	t.Parallel()
	files := testkit.Read(t, testkit.Root(), "docs", "files.md")
	pages := strings.Join(slices.Collect(maps.Values(manual(t))), "\n")
	for _, path := range must(filepath.Glob(filepath.Join(testkit.Root(), "internal", "names", "*.go"))) {
		for _, quoted := range regexp.MustCompile(`"(stagebar|gen_ai)\.[a-z_.]+"`).FindAllString(testkit.Read(t, path), -1) {
			if !strings.Contains(pages, must(strconv.Unquote(quoted))) {
				t.Errorf("the manual lacks %s", quoted)
			}
		}
	}
	for _, column := range runfolder.Calls.Header {
		testkit.Has(t, files, fmt.Sprintf("`%s`", column))
	}
	for path, page := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(page, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			if _, err := os.Stat(target); err != nil {
				t.Error(err)
			} else if link[2] != "" && !slices.Contains(anchorsOf(testkit.Read(t, target)), link[2]) {
				t.Errorf("%s: no heading for %s", path, link[0])
			}
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(plain, " ", "-"))
	}
	return anchors
}

func TestTheManualCanBeReadInOneSitting(t *testing.T) {
	pages := manual(t)
	count := len(strings.Fields(strings.Join(slices.Collect(maps.Values(pages)), " ")))
	if len(pages) > 14 || count > 16_000 {
		t.Errorf("the manual has %d pages and %d words, and may have 14 and 16,000", len(pages), count)
	}
}

// A console block is a command, the first lines of what it prints, and "...". Its inputs are in
// testdata/manual: recordings of real agents with a scripted model, and a week of made-up logs.
func TestTheManualsSamplesAreWhatTheCommandPrints(t *testing.T) {
	t.Parallel()
	s := newShell(t).withOnlyItsLogs()
	for _, run := range []string{"claude-day", "before", "after"} {
		s.ok("report", testdata("manual", run+".zst"), "--out", run)
	}
	sample := regexp.MustCompile("(?s)```console\n\\$ stagebar (.*?)\n(.*?)\\.\\.\\.\n```")
	for path, page := range manual(t) {
		testkit.Equal(t, len(sample.FindAllString(page, -1)), strings.Count(page, "```console"))
		testkit.Golden(t, path, sample.ReplaceAllStringFunc(page, func(block string) string {
			match := sample.FindStringSubmatch(block)
			args := strings.Fields(match[1])
			if len(args) == 1 || strings.HasPrefix(args[1], "-") { // It would read the last 7 days.
				args = append(args, testdata("manual", "week.zst"))
			}
			printed := slices.Collect(strings.Lines(strings.Replace(s.ok(args...), "December 2026", "December", 1)))
			shown := printed[:min(strings.Count(match[2], "\n"), len(printed))]
			return "```console\n$ stagebar " + match[1] + "\n" + strings.Join(shown, "") + "...\n```"
		}))
	}
}
