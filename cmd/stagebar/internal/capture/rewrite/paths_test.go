package rewrite

import (
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAPathIsMovedHoweverItIsSpelt(t *testing.T) {
	t.Setenv("HOME", "/home/ann")
	paths := NewPaths(map[string]string{
		"/app": "/new", "/app/w": "/tree", "/home/ann/shop": "/new", "/my café": "/new", `C:\src\app`: "/new",
	})
	for text, want := range map[string]string{
		"cd /app && cat /app/a.js.":       "cd /new && cat /new/a.js.",
		"in /app.":                        "in /new.",
		"/app/w/a /app/web":               "/tree/a /new/web",
		`{\"p\":\"\\/app\\/a\"}`:          `{\"p\":\"/new\\/a\"}`,
		`ls\n/app/run -I/app file:///app`: `ls\n/new/run -I/new file:///new`,
		"/bin:/app/bin":                   "/bin:/new/bin",
		"cd ~/shop; ls $HOME/shop/src":    "cd /new; ls /new/src",
		`cd /my\\\\ caf\\u00E9/a`:         "cd /new/a",
		`C:\\\\src\\\\app\\\\a.js`:        `/new\\\\a.js`,
	} {
		testkit.Equal(t, Text(text, paths.Find), want)
	}
	const others = "/application /app-2 /app.git src/app ./app ../app $(pwd)/app ${X}/app http://app/x /tmp/001/app"
	testkit.Equal(t, Text(others, paths.Find), others)
}

func TestEveryStartOfAPathIsHeldBack(t *testing.T) {
	paths := NewPaths(map[string]string{"/my café/app": "/new"})
	const before, path = "cat ", `\/my\\ caf\u00e9\/app.`
	for cut := 1; cut <= len(path); cut++ {
		testkit.Equal(t, paths.MayEndInPath(before+path[:cut]), true)
	}
	for _, text := range []string{"", "cat", "cat /etc", before + path + " and"} {
		testkit.Equal(t, paths.MayEndInPath(text), false)
	}
}

func FuzzPaths(f *testing.F) {
	f.Add("/src/app", `cd \/src\/app`)
	f.Fuzz(func(t *testing.T, folder, text string) {
		if folder == "" {
			return
		}
		paths := NewPaths(map[string]string{strings.ToValidUTF8(folder, "?"): "/new"})
		paths.MayEndInPath(text)
		if moved := Text(text, paths.Find); moved != text && !strings.Contains(moved, "/new") {
			t.Errorf("%q became %q", text, moved)
		}
	})
}
