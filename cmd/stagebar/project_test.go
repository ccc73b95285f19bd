package main

import (
	"debug/buildinfo"
	"fmt"
	"maps"
	"os"
	"os/exec"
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

func goTool(t *testing.T, args ...string) string {
	out, err := exec.Command("go", append([]string{"-C", testkit.Root()}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func TestDependencyRules(t *testing.T) {
	t.Parallel()
	heavy := []string{
		"spf13/", "gonum.org/", "tiktoken", "vbauerster/", "golang.org/x/perf", "stagebar/cmd/", "stagebar/internal/mock",
		"analysis/whatif", "runfolder/sheet", "sqlite", "yaml",
	}
	testkit.Has(t, goTool(t, "list", "-deps", "./cmd/stagebar"), append(heavy, "otel/sdk")...)
	testkit.Lacks(t, goTool(t, "list", "-deps", "./exporters"), heavy...)
	deps := goTool(t, "list", "-deps", "./otelocc", "./otelpack")
	testkit.Lacks(t, deps, append(heavy, "otel/sdk", "collector/pdata", "grpc")...)
}

// The two programs in testdata/import differ only in that the second records with stagebar.
func TestTheImportStaysLight(t *testing.T) {
	t.Parallel()
	weigh := func(program string) (modules int, megabytes float64) {
		binary := filepath.Join(t.TempDir(), program)
		goTool(t, "build", "-o", binary, "./cmd/stagebar/testdata/import/"+program)
		return len(must(buildinfo.ReadFile(binary)).Deps), float64(must(os.Stat(binary)).Size()) / 1e6
	}
	modules, size := weigh("without")
	moreModules, largerSize := weigh("with")
	added, grown := moreModules-modules+1, largerSize-size // Here stagebar is the main module, and not among them.
	t.Logf("the import adds %d modules and %.1f MB", added, grown)
	if added > 32 || grown > 9 {
		t.Errorf("the import adds %d modules and %.1f MB, and may add 32 and 9", added, grown)
	}
}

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
	flagCell    = regexp.MustCompile("(?m)^\\| `--[^|]*")
	commandLine = regexp.MustCompile("stagebar (demo|profile|run|try|report|diff|whatif|plot|push|mock|watch) ([^`\n]*)")
)

func TestTheManualHasEveryFlagAndNoOther(t *testing.T) {
	var mentioned, tabled []string
	for _, page := range manual(t) {
		mentioned = append(mentioned, flagName.FindAllString(page, -1)...)
		for _, cell := range flagCell.FindAllString(page, -1) {
			tabled = append(tabled, flagName.FindAllString(cell, -1)...)
		}
	}
	flags, all := map[string][]string{}, []string{}
	for _, cmd := range rootCommand(console{}).Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags[cmd.Name()] = append(flags[cmd.Name()], "--"+flag.Name) })
		all = append(all, flags[cmd.Name()]...)
	}
	for _, flag := range all {
		if !slices.Contains(mentioned, flag) {
			t.Errorf("the manual does not have %s", flag)
		}
	}
	for _, flag := range tabled {
		if !slices.Contains(all, flag) {
			t.Errorf("the manual has %s, which no command takes", flag)
		}
	}

	for path, page := range manual(t) {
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
		for _, link := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), link[1])); err != nil {
				t.Error(err)
			}
		}
	}
}
