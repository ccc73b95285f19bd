package chart_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/testkit"
)

var (
	otherPage = flag.String("page", "", "the `FILE` that BenchmarkAMonth opens, in place of a made-up month")
	picture   = flag.String("picture", "", "the `FILE` that TestPicture writes")
)

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// painted returns the page's clock once its view has been drawn, and that frame is done.
const painted = `new Promise((done) => {
	const look = () => document.querySelector('main[aria-busy="false"]') ?
		setTimeout(() => done(performance.now())) : requestAnimationFrame(look);
	requestAnimationFrame(look);
})`

func (c chromium) busyMillis(t testing.TB) float64 {
	result, err := chromedp.Call(c.ctx, performance.GetMetrics, struct{}{})
	testkit.Must(t, err)
	at := slices.IndexFunc(result.Metrics, func(m *performance.Metric) bool { return m.Name == "TaskDuration" })
	return 1000 * result.Metrics[at].Value
}

// BenchmarkAMonth times the first view of 2,000 sessions, and clicks from there down to a call.
// The peer of the first view is that of a page with no spans. Each click also has the CPU time of
// the page's main thread, which a busy machine changes less.
func BenchmarkAMonth(b *testing.B) {
	browser, url := startChromium(b), "file://"+*otherPage
	if *otherPage == "" {
		url = save(b, pageOf(b, workdays(2000, 30)))
	}
	empty := save(b, pageOf(b, analysis.New(nil, analysis.Context{})))
	_, err := chromedp.Call(browser.ctx, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
	testkit.Must(b, err)
	times := map[string][]float64{}
	for b.Loop() {
		times["empty"] = append(times["empty"], evaluate[float64](open(b, browser, empty, desktop), painted))
		page := open(b, browser, url, desktop)
		times["first"] = append(times["first"], evaluate[float64](page, painted))
		for _, click := range [][2]string{
			{"project", "#projects tbody a"}, {"day", "#time a"}, {"undo", ".chip"}, {"all", ".chip"},
			{"sort", key("sort sessions cost")}, {"command", "#commands tbody a"}, {"session", "#sessions tbody a"},
			{"turn", "#turns tbody a"}, {"call", "#holders a, .leads a"}, {"zoom", key("zoom in")}, {"overview", "nav a"},
		} {
			before := browser.busyMillis(b)
			times[click[0]] = append(times[click[0]], evaluate[float64](page, fmt.Sprintf(`(async (start) => {
				$(%q).click();
				return await %s - start;
			})(performance.now())`, click[1], painted)))
			times[click[0]+"-cpu"] = append(times[click[0]+"-cpu"], browser.busyMillis(b)-before)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times["first"])/median(times["empty"]), "first/peer")
	for name, all := range times {
		b.ReportMetric(median(all), name+"-ms")
	}
}

// BenchmarkAMillionSpans reports the size of their page, for each shape that they can have.
func BenchmarkAMillionSpans(b *testing.B) {
	inTurnsOf := func(calls int64) *analysis.Run {
		s, random := &sitting{Sketch: &testkit.Sketch{}}, rand.New(rand.NewPCG(1, 1))
		for len(s.Spans) < 1_000_000 {
			s.prompt(second)
			for range calls {
				s.context = random.IntN(100_000)
				s.ask(1+random.Int64N(9*second), 1).End -= random.Int64N(1e6)
			}
		}
		return analysis.New(s.Spans, analysis.Context{})
	}
	for name, run := range map[string]func() *analysis.Run{
		"sessions":    func() *analysis.Run { return workdays(10_500, 90) },
		"short-turns": func() *analysis.Run { return inTurnsOf(9) },
		"one-turn":    func() *analysis.Run { return inTurnsOf(1_000_000) },
	} {
		b.Run(name, func(b *testing.B) {
			r := run()
			for b.Loop() {
				b.ReportMetric(float64(len(pageOf(b, r)))/1e6, "MB")
			}
			b.ReportMetric(float64(r.Spans), "spans")
		})
	}
}

// TestPicture makes the picture in the docs, of made-up sessions:
//
//	go test ./cmd/stagebar/internal/chart -run Picture -picture "$PWD/docs/week.png"
func TestPicture(t *testing.T) {
	if *picture == "" {
		t.Skip("it needs -picture")
	}
	browser := startChromium(t)
	b := open(t, browser, save(t, pageOf(t, workdays(90, 19), "projects")), desktop)
	height := evaluate[float64](b, `$("#commands").offsetTop - 8`)
	b.then(chromedp.Do(browser.ctx, chromedp.EmulateViewport(desktop, int64(height)+1)))
	b.value(`document.documentElement.style.cssText = "overflow: hidden; scrollbar-gutter: auto"`)
	image, err := chromedp.Run(browser.ctx, chromedp.CaptureScreenshot())
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(*picture, image, 0o644))
}
