package chart_test

import (
	"cmp"
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stagebar/stagebar/internal/testkit"
)

type chromium struct{ ctx context.Context }

func startChromium(t testing.TB) chromium {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program(t, "chromium")), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.WSURLReadTimeout(2 * time.Minute),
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
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: watchErrors})
	testkit.Must(t, err)
	return chromium{ctx}
}

func (c chromium) load(url string, width int) error {
	return chromedp.Do(c.ctx, chromedp.Navigate("about:blank"),
		chromedp.EmulateViewport(int64(width), windowHeight), chromedp.Navigate(url))
}

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) drag(fromX, toX, y float64) error {
	if fromX == toX {
		return chromedp.Do(c.ctx, chromedp.MouseClickXY(fromX, y))
	}
	return chromedp.Do(c.ctx, chromedp.MouseEvent("mouseMoved", fromX, y),
		chromedp.MouseEvent("mousePressed", fromX, y, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseMoved", toX, y, chromedp.ButtonLeft),
		chromedp.MouseEvent("mouseReleased", toX, y, chromedp.ButtonLeft))
}

func (c chromium) press(keys ...string) error {
	codes := map[string]string{
		"Enter": kb.Enter, "Escape": kb.Escape, "Tab": kb.Tab, "Home": kb.Home, "End": kb.End,
		"ArrowUp": kb.ArrowUp, "ArrowDown": kb.ArrowDown, "ArrowLeft": kb.ArrowLeft, "ArrowRight": kb.ArrowRight,
	}
	var text string
	for _, key := range keys {
		text += cmp.Or(codes[key], key)
	}
	return chromedp.Do(c.ctx, chromedp.KeyEvent(text))
}

// tap touches an element with a finger.
func (c chromium) tap(b tab, selector string) {
	b.Helper()
	left, width, y := b.place(selector)
	_, err := chromedp.Call(c.ctx, input.DispatchTouchEvent,
		input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: left + width/2, Y: y}}})
	testkit.Must(b, err)
	b.value(`void (window.tapped = new Promise((done) => addEventListener("click", done, {once: true})))`)
	_, err = chromedp.Call(c.ctx, input.DispatchTouchEvent,
		input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
	testkit.Must(b, err)
	b.value("tapped")
	b.then(nil)
}

func (c chromium) theme(t testing.TB, name string) {
	_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	testkit.Must(t, err)
}
