package codex_test

import (
	"path/filepath"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestASessionHasItsLatestNameFromTheIndex(t *testing.T) {
	const index = `{"id":"main","thread_name":"Old"}` + "\n" + `{"id":"main","thread_name":"New"}` + "\n" + `{"id":"oth`
	for _, path := range []string{".codex/sessions/2026/01/01/a.jsonl", ".codex/archived_sessions/a.jsonl"} {
		home := agenttest.Home(t, path, codexSession(true), ".codex/session_index.jsonl", index)
		testkit.Equal(t, agenttest.Sessions(t), []string{"codex main shop New"})
		testkit.Equal(t, agenttest.Sessions(t, filepath.Join(home, path)), []string{"codex main shop New"})
	}
}
