package chart_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// browser is a real one, which gets real input events. Keys go by their names in a KeyboardEvent.
type browser interface {
	// load opens a URL afresh, after it has run watchErrors.
	load(url string, width int) error
	// evaluate awaits an expression whose value is a string.
	evaluate(expression string) (string, error)
	// drag presses the mouse at one place and lets go at another. A click is a drag of no length.
	drag(fromX, toX, y float64) error
	press(keys ...string) error
}

const (
	desktop, phone = 1200, 390
	windowHeight   = 800
	watchErrors    = `window.errors = [];
		addEventListener("error", (e) => errors.push(e.message));
		addEventListener("unhandledrejection", (e) => errors.push(String(e.reason)));
		addEventListener("securitypolicyviolation", (e) => errors.push(e.blockedURI));`
	// settled waits until the page has drawn what it was asked to.
	settled = `new Promise((done) => {
		const look = () => document.querySelector('main[aria-busy="false"]') ? done("") : requestAnimationFrame(look);
		requestAnimationFrame(look);
	})`
)

// program finds a browser, or skips the test.
func program(t testing.TB, name string) string {
	race := debug.BuildSetting{Key: "-race", Value: "true"}
	if info, known := debug.ReadBuildInfo(); known && slices.Contains(info.Settings, race) {
		t.Skip("the race detector sees nothing of a browser")
	}
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("STAGEBAR_FULL") == "" {
		t.Skipf("%s is not installed", name)
	}
	testkit.Must(t, err)
	return path
}

// save writes a page, and returns its URL.
func save(t testing.TB, page string) string {
	return "file://" + filepath.ToSlash(filepath.Join(testkit.Write(t, t.TempDir(), "page.html", page), "page.html"))
}

// tab is a page in a browser.
type tab struct {
	testing.TB
	browser
}

// open shows a page. Any error in its script fails the test, and so does any request.
func open(t testing.TB, in browser, url string, width int) tab {
	t.Helper()
	b := tab{t, in}
	b.then(b.load(url, width))
	t.Cleanup(func() { testkit.Equal(t, b.value(`errors.concat(performance.getEntriesByType("resource"))`), "") })
	return b
}

// then takes the result of an action, and waits for the page.
func (b tab) then(err error) {
	b.Helper()
	testkit.Must(b, err)
	_, err = b.evaluate(settled)
	testkit.Must(b, err)
}

func evaluate[T any](b tab, expression string) (value T) {
	b.Helper()
	text, err := b.evaluate(`(async () => {
		const $ = (selector) => document.querySelector(selector) ?? fail(selector);
		const $$ = (selector) => [...document.querySelectorAll(selector)];
		const fail = (selector) => { throw new Error("there is no " + selector + " at " + location.hash) };
		return JSON.stringify(await (` + expression + `) ?? null);
	})()`)
	testkit.Must(b, err)
	testkit.Must(b, json.Unmarshal([]byte(text), &value))
	return value
}

func (b tab) value(expression string) string {
	b.Helper()
	return evaluate[string](b, "String(await ("+expression+"))")
}

// text returns what can be read in the elements, with single spaces.
func (b tab) text(selector string) string {
	b.Helper()
	return b.value(fmt.Sprintf(
		`$(%[1]q) && $$(%[1]q).map((e) => e.innerText.trim()).join("|").replace(/\s+/g, " ")`, selector))
}

func (b tab) has(selector string, parts ...string) {
	b.Helper()
	testkit.Has(b, b.text(selector), parts...)
}

func (b tab) is(selector, text string) {
	b.Helper()
	testkit.Equal(b, b.text(selector), text)
}

// holds fails unless an expression is true.
func (b tab) holds(expression string) {
	b.Helper()
	if !evaluate[bool](b, "Boolean("+expression+")") {
		b.Errorf("this does not hold: %s", expression)
	}
}

// key selects a link or a button.
func key(name string) string { return fmt.Sprintf("[data-key=%q]", name) }

// place scrolls an element into sight, and returns its left, its width and its middle height.
func (b tab) place(selector string) (left, width, y float64) {
	b.Helper()
	box := evaluate[[3]float64](b, fmt.Sprintf(`new Promise((done) => {
		$(%[1]q).scrollIntoView({block: "center", inline: "nearest"});
		requestAnimationFrame(() => {
			const box = $(%[1]q).getBoundingClientRect();
			done([box.left, box.width, box.top + box.height / 2]);
		});
	})`, selector))
	return box[0], box[1], box[2]
}

func (b tab) dragAcross(selector string, from, to float64) {
	b.Helper()
	left, width, y := b.place(selector)
	b.then(b.drag(left+width*from, left+width*to, y))
}

func (b tab) click(selector string) {
	b.Helper()
	b.dragAcross(selector, 0.5, 0.5)
}

// keys presses keys, after it has given an element the focus, unless the selector is empty.
func (b tab) keys(selector string, keys ...string) {
	b.Helper()
	if selector != "" {
		b.value(fmt.Sprintf("$(%q).focus()", selector))
	}
	for _, key := range keys {
		b.then(b.press(key))
	}
}

func (b tab) back() {
	b.Helper()
	b.value(`new Promise((done) => { addEventListener("popstate", done, {once: true}); history.back(); })`)
	b.then(nil)
}

// canSee fails unless the middle of an element is in the window, with nothing over it.
func (b tab) canSee(selector string) {
	b.Helper()
	hidden := b.value(fmt.Sprintf(`((element) => {
		const {left, top, width, height} = element.getBoundingClientRect();
		const seen = document.elementFromPoint(left + width / 2, top + height / 2);
		return element.contains(seen) ? "" : "at " + [left, top] + " is " + seen?.cloneNode().outerHTML;
	})($(%q))`, selector))
	if hidden != "" {
		b.Errorf("%s cannot be seen: %s", selector, hidden)
	}
}

func (b tab) fitsTheWindow() {
	b.Helper()
	b.holds("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
}
