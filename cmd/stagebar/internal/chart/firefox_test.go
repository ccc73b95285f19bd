package chart_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/testkit"
)

// firefox is driven by WebDriver BiDi, which it serves itself.
type firefox struct {
	ctx    context.Context
	socket *websocket.Conn
	tab    string
	lastID int64
}

// It looks up no host, and prefers the dark theme.
const firefoxSettings = `user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("layout.css.prefers-color-scheme.content-override", 0);
user_pref("general.smoothScroll", false);
`

func startFirefox(t testing.TB) *firefox {
	path := program(t, "firefox-esr")
	home := testkit.Write(t, t.TempDir(), "user.js", firefoxSettings)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := exec.CommandContext(ctx, path, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0")
	cmd.Env = append(os.Environ(), "HOME="+home)
	output, err := cmd.StderrPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	f := &firefox{ctx: ctx}
	t.Cleanup(func() {
		defer cancel()
		// It is asked to go, so that none of its processes is left writing to its folder.
		if f.socket == nil {
			cancel()
		} else if _, err := f.call("browser.close", `{}`); err != nil {
			cancel()
		}
		_ = cmd.Wait()
	})
	var url string
	for lines, found := bufio.NewScanner(output), false; !found && lines.Scan(); {
		_, url, found = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()
	f.socket, _, err = websocket.Dial(ctx, url+"/session", nil)
	testkit.Must(t, err)
	f.socket.SetReadLimit(-1)
	_, err = f.call("session.new", `{"capabilities": {}}`)
	testkit.Must(t, err)
	_, err = f.call("script.addPreloadScript", `{"functionDeclaration": `+quote("() => {"+watchErrors+"}")+`}`)
	testkit.Must(t, err)
	created, err := f.call("browsingContext.create", `{"type": "tab"}`)
	testkit.Must(t, err)
	f.tab = created.Get("context").Raw
	return f
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // No string fails.
	return string(quoted)
}

func (f *firefox) call(method, params string) (gjson.Result, error) {
	f.lastID++
	err := f.socket.Write(f.ctx, websocket.MessageText,
		fmt.Appendf(nil, `{"id": %d, "method": %q, "params": %s}`, f.lastID, method, params))
	for err == nil {
		var message []byte
		_, message, err = f.socket.Read(f.ctx)
		switch reply := gjson.ParseBytes(message); {
		case reply.Get("id").Int() != f.lastID:
		case reply.Get("type").Str == "error", reply.Get("result.type").Str == "exception":
			return reply, errors.New(reply.Raw)
		default:
			return reply.Get("result"), nil
		}
	}
	return gjson.Result{}, err
}

func (f *firefox) load(url string, width int) error {
	_, err := f.call("browsingContext.setViewport",
		fmt.Sprintf(`{"context": %s, "viewport": {"width": %d, "height": %d}}`, f.tab, width, windowHeight))
	for _, url := range []string{"about:blank", url} {
		if err == nil {
			_, err = f.call("browsingContext.navigate",
				fmt.Sprintf(`{"context": %s, "url": %s, "wait": "complete"}`, f.tab, quote(url)))
		}
	}
	return err
}

func (f *firefox) evaluate(expression string) (string, error) {
	result, err := f.call("script.evaluate",
		fmt.Sprintf(`{"target": {"context": %s}, "awaitPromise": true, "expression": %s}`, f.tab, quote(expression)))
	return result.Get("result.value").Str, err
}

func (f *firefox) perform(device string, actions ...string) error {
	_, err := f.call("input.performActions", fmt.Sprintf(
		`{"context": %s, "actions": [{"type": %[2]q, "id": %[2]q, "actions": [%s]}]}`,
		f.tab, device, strings.Join(actions, ",")))
	return err
}

func (f *firefox) drag(fromX, toX, y float64) error {
	move := func(x float64) string { return fmt.Sprintf(`{"type": "pointerMove", "x": %.0f, "y": %.0f}`, x, y) }
	return f.perform("pointer",
		move(fromX), `{"type": "pointerDown", "button": 0}`, move(toX), `{"type": "pointerUp", "button": 0}`)
}

func (f *firefox) press(keys ...string) error {
	codes := map[string]string{
		"Enter": "\uE006", "Escape": "\uE00C", "Tab": "\uE004", "Home": "\uE011", "End": "\uE010",
		"ArrowLeft": "\uE012", "ArrowUp": "\uE013", "ArrowRight": "\uE014", "ArrowDown": "\uE015",
	}
	var actions []string
	for _, key := range keys {
		for _, letter := range cmp.Or(codes[key], key) {
			value := quote(string(letter))
			actions = append(actions, `{"type": "keyDown", "value": `+value+`}`, `{"type": "keyUp", "value": `+value+`}`)
		}
	}
	return f.perform("key", actions...)
}
