package chart_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/timeline"
	"github.com/stagebar/stagebar/internal/testkit"
)

// tab is a page in a real browser, which gets real input events.
type tab struct {
	testing.TB
	ctx context.Context
}

func startBrowser(t testing.TB) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("STAGEBAR_FULL") == "" {
		t.Skip("chromium is not installed")
	}
	testkit.Must(t, err)
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
	}
	for _, flag := range []string{
		"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync",
		"disable-smooth-scrolling",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

// open shows a run. Any error in the page's scripts fails the test.
func open(ctx context.Context, t testing.TB, r *analysis.Run, width int64) tab {
	const watch = `<script>const errors = []; addEventListener("error", (e) => errors.push(e.message));</script>`
	dir := testkit.Write(t, t.TempDir(), "page.html", strings.Replace(pageOf(t, r), "<body>", "<body>"+watch, 1))
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(width, 900),
		chromedp.Navigate("file://"+filepath.ToSlash(filepath.Join(dir, "page.html"))))
	t.Cleanup(func() { testkit.Equal(t, b.value(`errors.concat(performance.getEntriesByType("resource"))`), "") })
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	testkit.Must(b, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b tab, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	testkit.Must(b, err)
	return value
}

func (b tab) value(script string) string { return evaluate[string](b, "String("+script+")") }

func (b tab) text(selector string) string {
	return b.value(fmt.Sprintf("document.querySelector(%q).innerText", selector))
}

// names returns those of the rows that are drawn.
func (b tab) names() string {
	return b.value(`[...document.querySelectorAll("#rows .name")].map((cell) => cell.innerText)`)
}

// point scrolls an element into view, and returns the place at some share of its width.
func (b tab) point(selector string, share float64) (x, y float64) {
	at := evaluate[[]float64](b, fmt.Sprintf(`{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		[box.left + box.width * %v, box.top + box.height / 2]
	}`, selector, share))
	return at[0], at[1]
}

func (b tab) click(selector string, share float64) {
	b.do(chromedp.MouseClickXY(b.point(selector, share)))
}

func (b tab) hover(selector string) (x, y float64) {
	x, y = b.point(selector, 0.5)
	b.do(chromedp.MouseEvent("mouseMoved", x, y))
	return x, y
}

func (b tab) drag(from, to float64) {
	left, y := b.point("#inFlight", from)
	right, _ := b.point("#inFlight", to)
	b.do(chromedp.MouseEvent("mousePressed", left, y, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseMoved", right, y, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", right, y, chromedp.ButtonLeft))
}

func (b tab) press(selector string, keys ...string) {
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(strings.Join(keys, "")))
}

func (b tab) theme(name string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	testkit.Must(b, err)
}

// labels returns what the occupancy graph writes when it is drawn, and whether any two labels touch.
func (b tab) labels() (texts string, touch bool) {
	seen := evaluate[[]string](b, `{
		const pen = inFlight.getContext("2d"), boxes = [];
		pen.fillText = (text, x, y) => boxes.push({text, x, y, width: pen.measureText(text).width});
		draw();
		delete pen.fillText;
		const touch = boxes.some((a, i) => boxes.slice(0, i).some((b) =>
			Math.abs(a.y - b.y) < 12 && a.x < b.x + b.width && b.x < a.x + a.width));
		[boxes.map((box) => box.text).join(), String(touch)]
	}`)
	return seen[0], seen[1] == "true"
}

// filledColumns counts the columns of the occupancy graph in which something is in flight.
func (b tab) filledColumns() int {
	return evaluate[int](b, `inFlight.getContext("2d").getImageData(50, inFlight.height - 24, inFlight.width - 50, 1)
		.data.filter((alpha, i) => i % 4 == 3 && alpha).length`)
}

// callsInARow are 5 ms long, and 10 ms apart.
func callsInARow(n int64) *analysis.Run {
	var s testkit.Sketch
	turn := s.Trace().Child("turn", 0, 10*n)
	for i := range n {
		turn.Model(fmt.Sprint("<b>call-", i), 10*i, 10*i+5).Tokens(int(i), 1)
	}
	return analysis.New(s.Spans, analysis.Context{})
}

func TestThePageInChromium(t *testing.T) {
	browser := startBrowser(t)

	t.Run("a tooltip agrees with the text", func(t *testing.T) {
		b := open(browser, t, service(), 1200)
		b.hover("#rows .call")
		testkit.Has(t, b.text("#tip"), "sonnet", "first byte: 970 ms", "first token: 1.27 s", "from the cache: 4,000")
		b.hover("#prompt-chart")
		testkit.Has(t, b.text("#tip"), "input tokens: 10,000")
	})

	t.Run("a turn narrows the whole page", func(t *testing.T) {
		b := open(browser, t, service(), 1200)
		b.click("#turn-chart", 0.5)
		testkit.Has(t, b.text("main"), "wall 3.50 s", "The tool tool2 owns 2.00 s", "10,000 in", "0.00 s to 3.50 s")
		testkit.Lacks(t, b.text("main"), "tool1", "tool3")
		testkit.Equal(t, b.names(), "sonnet,tool2")
		b.press("#turn", kb.Home)
		testkit.Has(t, b.text("main"), "3 turns", "tool1", "took the cap")
	})

	t.Run("the table sorts and searches", func(t *testing.T) {
		b := open(browser, t, service(), 1200)
		b.click("#head .total button", 0.5)
		testkit.Equal(t, b.names(), "tool3,tool2,sonnet,sonnet,sonnet,tool1")
		b.press("#search", "TOOL")
		b.press("#head .total button", kb.Enter)
		testkit.Equal(t, b.names(), "tool1,tool2,tool3")
		testkit.Has(t, b.text("#rows"), "1.00 s", "3.00 s")
	})

	t.Run("the keyboard reads and zooms", func(t *testing.T) {
		b := open(browser, t, service(), 1200)
		b.press("#calls", kb.End, kb.ArrowUp)
		testkit.Has(t, b.text("#details"), "#5, model call", "first token: 1.27 s")
		b.press("#calls", kb.Enter)
		testkit.Equal(t, b.names(), "sonnet,tool3")
		b.press("#occupancy", "0+", kb.ArrowLeft, kb.ArrowLeft, kb.ArrowLeft, kb.ArrowLeft)
		testkit.Equal(t, b.text("#range"), "0.0 s to 12.3 s")
	})

	t.Run("a zoomed graph draws nothing from outside its range", func(t *testing.T) {
		b := open(browser, t, service(), 1200)
		if filled := b.filledColumns(); filled <= 400 {
			t.Errorf("only %d columns of the graph are filled", filled)
		}
		b.drag(0.2, 0.4) // This ends shortly before the second turn.
		testkit.Equal(t, []any{b.filledColumns(), b.names()}, []any{0, ""})
	})

	t.Run("it fits a phone, and has a dark theme", func(t *testing.T) {
		b := open(browser, t, service(), 390)
		testkit.Equal(t, b.value("document.documentElement.scrollWidth <= 390"), "true")
		labels, touch := b.labels()
		testkit.Has(t, labels, "0,1,0 s,10 s")
		b.press("#occupancy", "++++++++++++")
		_, touchZoomed := b.labels()
		if touch || touchZoomed {
			t.Errorf("labels touch: %t as opened, and %t when zoomed", touch, touchZoomed)
		}
		for theme, paper := range map[string]string{"dark": "rgb(22, 24, 27)", "light": "rgb(255, 255, 255)"} {
			b.theme(theme)
			testkit.Equal(t, b.value("getComputedStyle(document.body).backgroundColor"), paper)
		}
	})

	t.Run("the tooltip follows a wheel scroll through 20,000 calls", func(t *testing.T) {
		b := open(browser, t, callsInARow(20_000), 1200)
		testkit.Equal(t, b.value(`rows.children.length < 40 && !document.querySelector(".name b")`), "true")
		x, y := b.hover("#rows .call:nth-child(3)")
		testkit.Has(t, b.text("#tip"), "<b>call-2\n")
		// The browser wants both deltas, and a zero would not be sent.
		_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent,
			input.DispatchMouseEventParams{Type: "mouseWheel", X: x, Y: y, DeltaX: 0.01, DeltaY: 220})
		testkit.Must(t, err)
		testkit.Eventually(t, "the tooltip of the row that is now under the pointer", func() bool {
			return strings.HasPrefix(b.text("#tip"), "<b>call-12\n")
		})
		b.drag(0.4, 0.6)
		testkit.Equal(t, b.value("Math.round(state.shown.length / 1000)"), "4")
	})

	t.Run("runs without calls open", func(t *testing.T) {
		rows := timeline.Rows{{Name: "mine", Time: time.Second}}
		bare := &analysis.Run{Bare: true, Timeline: &timeline.Timeline{Rows: rows}}
		testkit.Has(t, open(browser, t, bare, 1200).text("main"), "mine 1.00 s")
		testkit.Has(t, open(browser, t, analysis.New(nil, analysis.Context{}), 1200).text("main"), "No spans")
	})
}

// BenchmarkFrame times the dearest frame, in which 20,000 calls are filtered, drawn and laid out again.
func BenchmarkFrame(b *testing.B) {
	page := open(startBrowser(b), b, callsInARow(20_000), 1200)
	for b.Loop() {
		evaluate[bool](page, `showAll(); new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(true))))`)
	}
}
