package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/stagebar/stagebar/internal/testkit"
)

// side writes a folder of runs, each with one model call of so many milliseconds.
func (s shell) side(name, attrs string, millis ...int) {
	for i, ms := range millis {
		trace := otlp("x", "1 1 0 0 10 walk stagebar.stage=walk", fmt.Sprintf("1 2 0 10 %d call %s", 10+ms, attrs))
		testkit.Write(s.t, s.dir, fmt.Sprintf("%s/%d/trace.jsonl", name, i), trace)
	}
}

const model = "gen_ai.operation.name=chat"

func TestTheGate(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.side("base", model, 100, 102, 98, 101, 99, 103)
	s.side("same", model, 101, 97, 104, 100, 99, 102)
	s.side("slow", model, 130, 132, 128, 131, 129, 133)
	s.side("few", model, 150, 151)
	s.side("failing", model+" error.type=500", 1, 1, 1, 1)
	s.side("hanging", model+" stagebar.unfinished=true", 1, 1, 1, 1)
	s.side("silent", "", 1, 1, 1, 1)
	s.side("lossy", model, 90, 90, 90, 90)
	s.ok("report", "lossy/0", "--out", "lossy/0")
	lossy := strings.Replace(s.run("lossy/0").Text("summary.json"), `"local": null`, `"local": 3`, 1)
	testkit.Write(t, s.dir, "lossy/0/summary.json", lossy)

	testkit.Has(t, s.ok("diff", "base", "same", "--fail-over", "0%"), "~", "+-", "Gate: passed")
	s.ok("diff", "slow", "base", "--fail-over", "10%")
	s.ok("diff", "base", "slow", "--fail-over", "28%", "--fail-over", "walk=1%")
	testkit.Has(t, s.exits(3, "diff", "base", "slow", "--fail-over", "10%").stdout, "+30.00 +27% p=0.002")
	markdown := s.exits(3, "diff", "base", "slow", "--fail-over", "wire=28%", "--markdown").stdout
	testkit.Has(t, markdown, "| wire | 100.50 |", "|---|--:|", "base to slow\n\nGate: slower")
	s.exits(3, "diff", "base", "few", "--fail-over", "10%", "--allow-untested")
	testkit.Has(t, s.ok("diff", "base", "few"), "untested", "needs 4", "+50.00")
	for side, reason := range map[string]string{
		"few":     "too few samples",
		"failing": "more errors",
		"hanging": "more unfinished",
		"silent":  "no calls",
		"lossy":   "lost 3 spans",
	} {
		o := s.exits(1, "diff", "base", side, "--fail-over", "10%", "--json")
		testkit.Has(t, o.stderr, reason)
		testkit.Has(t, o.stdout, `"outcome": "refused"`)
	}
	s.exits(1, "diff", "base", "slow", "--fail-over", "think=1%")
}

func TestTheGateSeesEveryPass(t *testing.T) {
	passes := func(last ...string) string {
		var spans []string
		for i := 1; i <= 5; i++ {
			spans = append(spans, fmt.Sprintf("%d 1 0 %[1]d00 %[1]d50 run stagebar.pass=%[1]d", i),
				fmt.Sprintf("%d 2 1 %[1]d00 %[1]d50 call %s", i, model))
		}
		return otlp("x", append(spans, last...)...)
	}
	s := newShell(t, "base", passes(), "skipped", passes("6 1 0 600 601 run stagebar.pass=6"),
		"hung", passes("6 1 0 600 9600 run stagebar.pass=6 stagebar.unfinished=true",
			"6 2 1 600 9600 stuck stagebar.unfinished=true "+model))
	testkit.Has(t, s.exits(1, "diff", "base", "skipped", "--fail-over", "10%").stderr, "more passes with no calls")
	testkit.Has(t, s.exits(1, "diff", "base", "hung", "--fail-over", "10%").stderr, "more unfinished")
	testkit.Has(t, s.ok("report", "hung"), "median of 5 passes", "interrupted after 9.00 s, with stuck (9.00 s) open")
}

func TestWholeNumbersWithDecimalsAndTotals(t *testing.T) {
	s := newShell(t, "steps", "t_s,in_flight\n0.000,2.000\n0.550,0.000\n",
		"bar", "stage,ms\nwalk_pack,800\nsum,200\nTotal ms,1000\n")
	testkit.Equal(t, s.json("occupancy.peak", "report", "steps"), "2")
	testkit.Equal(t, s.json("[wall_ms,findings.#.id]", "report", "bar"), `[1000,["local-bound"]]`)
}

func TestRunsThatDifferAreNoSamplesOfOneThing(t *testing.T) {
	s := newShell(t)
	s.side("mixed", model+" stagebar.setting.model=a", 1, 2)
	s.side("mixed", model+" stagebar.setting.model=b", 1)
	s.refuses(1, "they differ in model", "diff", "mixed", "mixed")
	s.refuses(1, "several runs", "report", "mixed")
}

func TestNoiseAloneTripsTheGateRarely(t *testing.T) {
	const trials = 400
	r, tripped := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		dir := t.TempDir()
		for _, name := range []string{"a", "b"} {
			text := []byte("pass,stage,ms,bytes\n")
			for pass := range 6 {
				text = fmt.Appendf(text, "%d,wire,%.3f,\n", pass, 100+40*r.ExpFloat64())
			}
			testkit.Write(t, dir, name, string(text))
		}
		var out strings.Builder
		switch execute([]string{"diff", dir + "/a", dir + "/b", "--fail-over", "0%"}, console{nil, &out, &out}) {
		case statusSlower:
			tripped++
		case 0:
		default:
			t.Fatal(out.String())
		}
	}
	if t.Logf("%d of %d", tripped, trials); tripped == 0 || tripped > trials/20 {
		t.Errorf("the gate tripped %d times in %d", tripped, trials)
	}
}

func TestCSVFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	semicolons := strings.NewReplacer(",", ";", ".", ",").Replace
	header := func(text string, change func(string) string) string {
		first, rest, _ := strings.Cut(text, "\n")
		return change(first) + "\n" + rest
	}
	forms := map[string]func(string) string{
		"CRLF": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":   func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"BOM":  func(text string) string { return "\uFEFF" + text },
		"UTF-16": func(text string) string {
			encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
			return must(encoder.String(strings.ReplaceAll(text, ",", "\t")))
		},
		"semicolons": semicolons,
		"sep=":       func(text string) string { return "sep=;\n" + semicolons(text) },
		"capitals":   func(text string) string { return header(text, strings.ToUpper) },
		"title":      func(text string) string { return "[draft] My \"run, 25 December,,\n\n" + text },
		"empty rows": func(text string) string { return "\n" + strings.ReplaceAll(text, "\n", "\n,,\n\n") },
		"spaces":     func(text string) string { return strings.ReplaceAll(text, ",", " , ") },
		"quotes": func(text string) string {
			return `"` + strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(strings.TrimSpace(text)) + `"`
		},
		"thousands": strings.NewReplacer("1104.12", `"1,104.12"`, "750000", `"750,000"`).Replace,
		"German": func(text string) string {
			return strings.NewReplacer("1104,12", "1.104,12", "750000", "750.000").Replace(semicolons(text))
		},
		"more columns": func(text string) string {
			return "x," + strings.ReplaceAll(strings.TrimSpace(text), "\n", ",\nx,") + ",\n"
		},
	}
	for clean, want := range map[string]string{
		"stage,ms,bytes\nwalk_pack,331.400,750000\nwire_local_stub,1104.12,\napply_stub,0.5,18\n": `[1436.02,` +
			`{"ms":331.4,"bytes":750000},null,null]`,
		"t_s,in_flight\n0.0000,1\n0.2500,3\n0.5000,0\n1.250,0\n": `[null,2,null]`,
	} {
		s := newShell(t, "clean.csv", clean)
		testkit.Equal(t, s.json("[wall_ms,stages.walk_pack,occupancy.mean,wire.calls]", "report", "clean.csv"), want)
		report := s.ok("report", "clean.csv")
		for name, form := range forms {
			testkit.Write(t, s.dir, name, form(clean))
			testkit.Equal(t, name+s.ok("report", name), name+report)
		}
		s.ok("diff", "clean.csv", "German")
		s.ok("plot", "clean.csv", "semicolons", "out.svg")
	}
}

func TestAmbiguousCSVFilesAreRefused(t *testing.T) {
	t.Parallel()
	for cause, content := range map[string]string{
		`line 2: "1.234" can have decimals or thousands`: "stage;ms;bytes\nwalk;1.234;1\n",
		"line 2 has more cells":                          "stage,ms,bytes\nwalk,1,5,100\n",
		`line 3: "-1" is not a number`:                   "stage,ms,bytes\n\nwalk,-1,1\n",
		"comes twice":                                    "stage,ms\na,1\na,2\n",
		"not the sum of the others":                      "stage,ms\na,1\nwall,5\n",
		"no rows":                                        "stage,ms,bytes\n",
		"goes backwards":                                 "t_s,in_flight\n2,1\n1,0\n",
		"not a whole number":                             "t_s,in_flight\n0,1.5\n",
		"written as the others are":                      "stage;ms\na;1,5\nb;2.5\n",
	} {
		newShell(t, "in.csv", content).refuses(1, cause, "report", "in.csv")
	}
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	out := newShell(t, "a", "stage,ms\n<img src=x>|[a](b) @me,1\n").ok("diff", "a", "a", "--markdown")
	testkit.Has(t, out, `| &lt;img src=x&gt;\|\[a\](b) @&#8203;me |`)
}

func TestAFolderWithoutItsTraceIsComparedByItsSavedTotals(t *testing.T) {
	t.Parallel()
	saved, s := testkit.Folder{T: t, Dir: testdata("format1")}, newShell(t)
	for _, name := range []string{"summary.json", "pack_graph.csv", "passes.csv", "occupancy.csv"} {
		testkit.Write(t, s.dir, "shared/"+name, saved.Text(name))
		testkit.Write(t, s.dir, "cut/"+name, saved.Text(name))
	}
	for _, figure := range []string{"before.samples", "before.wire.calls", "times.0.before.ms"} {
		testkit.Equal(t, s.json(figure, "diff", "shared", saved.Dir), s.json(figure, "diff", saved.Dir, saved.Dir))
	}
	testkit.Write(t, s.dir, "cut/trace.jsonl", manyCalls(2))
	testkit.Has(t, s.exits(1, "diff", "cut", saved.Dir).stderr, "trace.jsonl has been cut short", "saved totals")
}
