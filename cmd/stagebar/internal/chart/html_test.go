package chart_test

import (
	"encoding/json"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart/pagedata"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("", 3600) // The page must keep to this zone, whichever the browser has.
	os.Exit(m.Run())
}

func pageOf(t testing.TB, r *analysis.Run, inputs ...string) string {
	t.Helper()
	var page strings.Builder
	testkit.Must(t, chart.HTML(&page, r, inputs...))
	return page.String()
}

func limitedPage(t testing.TB, r *analysis.Run, limits pagedata.Limits) string {
	t.Helper()
	var page strings.Builder
	testkit.Must(t, chart.WritePage(&page, r, "", limits))
	return page.String()
}

func indexOf(t testing.TB, page string) (index pagedata.Index) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(testkit.PageData(t, page)[0]), &index))
	return index
}

var figure = regexp.MustCompile(`\$?\d[\d,.hms]*\d([ms]\b| m?s\b| k?B\b|%)?`)

func TestWithoutItsScriptThePageHasEveryFigureOfTheText(t *testing.T) {
	r := service()
	var text strings.Builder
	testkit.Must(t, report.WriteFile(&text, r))
	page := pageOf(t, r, "/home/someone/before", "http://user:secret@jaeger/trace/1")
	_, body, _ := strings.Cut(page, "<body>")
	body, _, _ = strings.Cut(body, "<script")
	shown := html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(body, " "))

	// The page draws the occupancy and the single calls with its script.
	var compared []string
	for section := range strings.SplitSeq(text.String(), "\n\n") {
		if !strings.HasPrefix(section, "in flight") && !strings.HasPrefix(section, "call ") {
			compared = append(compared, figure.FindAllString(section, -1)...)
		}
	}
	if len(compared) <= 40 {
		t.Fatalf("only %d figures were compared", len(compared))
	}
	testkit.Has(t, shown, compared...)
	testkit.Has(t, shown, "before", "took the cap src/ (78%)", "30,000 in (24,000 from the cache)", "cap=900",
		"first token 1.27 s", r.Findings[0].Text, "Copyright (c) 2022 Leon Sorokin")
	testkit.Lacks(t, testkit.Unpacked(t, page), "someone", "secret", "http://", "https://", "ZgotmplZ")
}

func TestUsersTextStaysText(t *testing.T) {
	page := pageOf(t, hostileWeek(), hostile)
	testkit.Lacks(t, testkit.Unpacked(t, page), "<img", "\u202e", `\u202e`)
	testkit.Equal(t, strings.Count(page, "</script>"), len(testkit.PageData(t, page))+1)
}

func TestTheTurnsAddUpToTheRun(t *testing.T) {
	r := workdays(40, 10)
	for name, limits := range map[string]pagedata.Limits{
		"whole": pagedata.DefaultLimits, "summarised": {Bytes: 1, Turns: 10, Owners: 3, Rows: 1},
	} {
		t.Run(name, func(t *testing.T) {
			index := indexOf(t, limitedPage(t, r, limits))
			times := map[string]time.Duration{}
			var turns int
			var active, cost, paid int64
			for _, turn := range index.Turns {
				turns, active, cost = turns+max(turn.Summed, 1), active+turn.Active, cost+turn.Cost.N()
				for _, part := range turn.Parts {
					times[string(index.Owners[part.Owner].Kind)] += time.Duration(part.Time)
					paid += part.Cost
				}
			}
			testkit.Equal(t, []int64{int64(turns), active, cost, paid},
				[]int64{int64(len(r.Turns)), int64(r.Rows.Active()), r.Cost.N(), r.Cost.N()})
			for kind, length := range index.Report.Times {
				testkit.Equal(t, times[string(kind)], length)
			}
		})
	}
}

func TestACommandHasTheReportsRunsThoughOneTookNoTime(t *testing.T) {
	s := &testkit.Sketch{}
	for i, length := range []int64{500, 0} {
		at := int64(i) * 10_000
		turn := s.Trace().Child("turn", at, at+2000)
		turn.Model("m", at, at+1000)
		turn.Tool("Bash", at+1000, at+1000+length).Detail.Command = "make"
	}
	r := analysis.New(s.Spans, analysis.Context{})
	index, runs := indexOf(t, pageOf(t, r)), 0
	for _, turn := range index.Turns {
		for _, part := range turn.Parts {
			if index.Owners[part.Owner].Name == "make" {
				runs += part.Count
			}
		}
	}
	testkit.Equal(t, []int{runs, r.Processes[0].Runs}, []int{2, 2})
}

func TestAPageKeepsToItsSizeAndSaysWhatItLeftOut(t *testing.T) {
	r := workdays(100, 10)
	whole := pageOf(t, r)
	testkit.Equal(t, indexOf(t, whole).Summarised, nil)

	frame := len(pageOf(t, analysis.New(nil, analysis.Context{}))) + 20_000 // and the whole run's own report
	limits := pagedata.Limits{Bytes: (len(whole) - frame) / 2, Turns: 300, Owners: 5, Rows: 1000}
	page := limitedPage(t, r, limits)
	if len(page) > frame+limits.Bytes {
		t.Errorf("the page has %d bytes, of which %d may be data", len(page), limits.Bytes)
	}
	index := indexOf(t, page)
	testkit.Has(t, strings.Join(index.Summarised, " "), "Only the 5 models", "Only the slowest 300 of", "The calls of ")
	slowest, _ := r.SlowestTurns(1)
	var kept []int64
	for _, turn := range index.Turns {
		if turn.Chunk > 0 && turn.Active >= int64(slowest[0].Active()) {
			kept = append(kept, turn.Active)
		}
	}
	testkit.Equal(t, kept, []int64{int64(slowest[0].Active())})
}

func TestATurnOfAnIncompleteRunHasNoFindingsEither(t *testing.T) {
	r := service()
	testkit.Has(t, testkit.PageData(t, pageOf(t, r))[2], "The tool tool3 owns")
	r.Incomplete = true
	testkit.Lacks(t, testkit.PageData(t, pageOf(t, r))[2], "The tool tool3 owns")
}
