package chart_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/testkit"
)

// service has three turns, 10 s apart. In turn N the tool "toolN" takes N seconds,
// after a model call whose first byte comes at 970 ms and first token at 1.27 s.
func service() *analysis.Run {
	var s testkit.Sketch
	for n := int64(1); n <= 3; n++ {
		at := (n - 1) * 10_000
		turn := s.Trace().Child("POST /chat", at, at+1500+n*1000)
		call := turn.Model("sonnet", at, at+1500).Tokens(int(n)*5000, 46).With(span.Streamed | span.Measured)
		call.Detail.CachedTokens = maybe.Of(n * 4000)
		call.Detail.Phases[work.FirstByte] = maybe.Of(970 * time.Millisecond)
		call.Detail.Phases[work.FirstToken] = maybe.Of(300 * time.Millisecond)
		call.Detail.Prompt = &span.Prompt{
			Bytes: maybe.Of(20_000), Parts: []span.PromptPart{{Part: work.PartSystem, Bytes: 20_000}},
		}
		turn.Tool(fmt.Sprint("tool", n), at+1500, at+1500+n*1000)
	}
	return analysis.New(s.Spans, analysis.Context{
		Settings: map[string]string{"cap": "900"},
		Files: []analysis.File{
			{Path: "src/a.go", Bytes: maybe.Of(700), PackedBytes: 700},
			{Path: "docs/b.md", Bytes: maybe.Of(300), PackedBytes: 200},
		},
	})
}

func pageOf(t testing.TB, r *analysis.Run, inputs ...string) string {
	t.Helper()
	var page strings.Builder
	testkit.Must(t, chart.HTML(&page, r, inputs...))
	return page.String()
}

func TestThePageHasEveryFigureOfTheText(t *testing.T) {
	r := service()
	var text strings.Builder
	testkit.Must(t, report.WriteFile(&text, r))
	page := pageOf(t, r, "/home/someone/before", "http://user:secret@jaeger/trace/1")
	_, body, _ := strings.Cut(page, "<body>")
	body, _, _ = strings.Cut(body, "<template") // Only the whole run's report, without the turns' and the scripts.
	shown := html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(body, " "))

	// The page draws the occupancy and the single calls with its scripts.
	var compared []string
	for section := range strings.SplitSeq(text.String(), "\n\n") {
		if !strings.HasPrefix(section, "in flight") && !strings.HasPrefix(section, "call ") {
			compared = append(compared, regexp.MustCompile(`\d[\d,.]*\d( m?s\b| k?B\b|%)?`).FindAllString(section, -1)...)
		}
	}
	if len(compared) <= 40 {
		t.Fatalf("only %d figures were compared", len(compared))
	}
	testkit.Has(t, shown, compared...)
	testkit.Has(t, shown, "before", "took the cap src/ (78%)", "30,000 in (24,000 from the cache)", "cap=900",
		"first token 1.27 s", r.Findings[0].Text)
	testkit.Lacks(t, page, "someone", "secret", "http://", "https://", "ZgotmplZ")
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "</script></template><img src=x>\u202e"
	var s testkit.Sketch
	for at := range int64(2) {
		turn := s.Trace().Child(hostile, at*9000, at*9000+5000)
		turn.Model(hostile, at*9000, at*9000+1000).With(span.Failed).Detail.Error = hostile
		turn.Tool(hostile, at*9000+1000, at*9000+4000)
	}
	page := pageOf(t, analysis.New(s.Spans, analysis.Context{
		Settings: map[string]string{hostile: hostile}, Notes: []string{hostile},
		Files: []analysis.File{{Path: hostile + "/a", Bytes: maybe.Of(1), PackedBytes: 1}},
	}), hostile)
	testkit.Lacks(t, page, "<img", "\u202e", `\u202e`)
	testkit.Equal(t, strings.Count(page, "</script>"), 1)
}
