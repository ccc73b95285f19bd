package opencode_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents/internal/agenttest"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/watch"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/testkit"
)

func prompt(at int, part string) string {
	return fmt.Sprintf(`{"info":{"role":"user","time":{"created":@%d}},"parts":[%s]}`, at, part)
}

func answer(from, to int, more string, parts ...string) string {
	return fmt.Sprintf(`{"info":{"role":"assistant","modelID":"m","time":{"created":@%d,"completed":@%d}%s},`+
		`"parts":[%s]}`, from, to, more, strings.Join(parts, ","))
}

func text(from, to int) string {
	return fmt.Sprintf(`{"type":"text","text":"CANARY","time":{"start":@%d,"end":@%d}}`, from, to)
}

func tool(from, to int, name, more string) string {
	return fmt.Sprintf(`{"type":"tool","tool":%q,"callID":"c%d","state":{"input":{"command":"npm test CANARY"},`+
		`"time":{"start":@%[2]d,"end":@%d}%s}}`, name, from, to, more)
}

const (
	tree   = "0123456789012345678901234567890123456789"
	begins = `{"type":"step-start"}`
	ends   = `{"type":"step-finish","cost":0.25,"tokens":{"input":10,"output":5,"reasoning":2,"cache":{"read":90}}}`
)

func export(info string, messages ...string) string {
	return agenttest.Stamped(`{"info":{` + info + `,"directory":"/CANARY/shop","version":"1.19.5","title":"A name"},` +
		`"messages":[` + strings.Join(messages, ",\n") + "]}")
}

var (
	session = export(`"id":"ses_1"`, prompt(0, text(0, 0)),
		answer(100, 200100, "", `{"type":"step-start","snapshot":"`+tree+`"}`, text(5400, 5900),
			tool(6000, 200000, "bash", ""), ends),
		prompt(200200, `{"type":"compaction","auto":true}`),
		answer(200200, 201000, `,"summary":true`, begins, text(200500, 201000), ends),
		prompt(201000, `{"type":"text","synthetic":true}`),
		answer(201000, 205000, "", begins, tool(202000, 205000, "task", `,"metadata":{"sessionId":"ses_2"}`), ends),
		answer(205000, 206100, "", begins, text(205300, 206000), ends),
		prompt(250000, `{"type":"text","synthetic":true}`), answer(250000, 260000, "", tool(250000, 260000, "bash", "")),
		prompt(300000, text(0, 0)), answer(300000, 300500, `,"error":{"name":"MessageAbortedError"}`),
		prompt(400000, text(0, 0)), answer(400000, 400500, `,"error":{"name":"APIError","data":{"statusCode":429}}`))
	subAgent = export(`"id":"ses_2","parentID":"ses_1"`,
		prompt(202100, text(0, 0)), answer(202100, 204000, "", begins, text(203000, 204000), ends))
	calls = []string{
		"m 100-6000 100/7", "bash 6000-200000", "m 200200-201000 100/7", "m 201000-202000 100/7", "task 202000-205000",
		"m 202100-204000 in task 202000 100/7", "m 205000-206000 100/7",
		"m 300000-300500 canceled", "m 400000-400500 429",
	}
)

func TestAnExport(t *testing.T) {
	r := agenttest.Read(t, session, subAgent)
	testkit.Equal(t, r.Described(), calls)
	testkit.Equal(t, r.Owners(), []string{"approval 6000-199980"})
	testkit.Equal(t, len(r.Turns), 3)
	testkit.Equal(t, r.Cost.String(), "1250000000")
	testkit.Equal(t, r.Calls[0].Facts().Phases[work.FirstToken].Known(), false)
	testkit.Equal(t, r.Calls[6].Facts().Phases[work.FirstToken].N(), int64(300*time.Millisecond))
	testkit.Has(t, agenttest.Read(t, session).Notes, "missing for 1 sub-agent")
}

// database makes one of some exports. It stays open, so that all of them are in its WAL.
func database(t *testing.T, path string, exports ...string) *sql.DB {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	db, err := sql.Open("sqlite", path)
	testkit.Must(t, err)
	t.Cleanup(func() { db.Close() })
	exec(t, db, `PRAGMA journal_mode = wal; PRAGMA synchronous = off;
		CREATE TABLE session (id PRIMARY KEY, project_id, parent_id, directory, title, version, time_created, time_updated);
		CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);
		CREATE TABLE part (id PRIMARY KEY, message_id, data)`)
	for _, text := range exports {
		insert(t, db, text)
	}
	return db
}

func exec(t *testing.T, db *sql.DB, query string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), query, args...)
	testkit.Must(t, err)
}

func insert(t *testing.T, db *sql.DB, text string) {
	t.Helper()
	id, created := gjson.Get(text, "info.id").Str, gjson.Get(text, "messages.0.info.time.created").Int()
	exec(t, db, `INSERT INTO session VALUES (?, 'p', ?, '/src/shop', 'A name', '1.19.5', ?3, ?3)`,
		id, gjson.Get(text, "info.parentID").Value(), created)
	for i, message := range gjson.Get(text, "messages").Array() {
		key := fmt.Sprintf("%s-%03d", id, i)
		exec(t, db, `INSERT INTO message VALUES (?, ?, ?, ?)`,
			key, id, message.Get("info.time.created").Int(), message.Get("info").Raw)
		for j, part := range slices.Backward(message.Get("parts").Array()) {
			exec(t, db, `INSERT INTO part VALUES (?, ?, ?)`, fmt.Sprint(key, j), key, part.Raw)
		}
	}
}

func TestADatabaseInItsPlaces(t *testing.T) {
	for variable, name := range map[string]string{
		"UNUSED": ".local/share/opencode/opencode.db", "OTHER": ".local/share/opencode/opencode-dev.db",
		"XDG_DATA_HOME": "a #1?/opencode/opencode.db", "OPENCODE_DB": "a #1?",
	} {
		home := agenttest.Home(t, "export.json", session)
		database(t, filepath.Join(home, "made.db"), session, subAgent).Close()
		path := filepath.Join(home, name)
		testkit.Must(t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.Rename(filepath.Join(home, "made.db"), path)))
		t.Setenv(variable, filepath.Join(home, "a #1?"))
		for _, inputs := range [][]string{nil, {path}, {path, home}} {
			r, sessions := agenttest.Load(t, input.Options{}, inputs...)
			testkit.Equal(t, sessions, []string{"opencode ses_1 1.19.5 shop A name"})
			testkit.Equal(t, r.Described(), calls)
		}
	}
}

func TestASnapshotIsNotTheModelsTime(t *testing.T) {
	object := "snapshot/p/" + tree + "/objects/" + tree[:2] + "/" + tree[2:]
	home := agenttest.Home(t, object, "")
	database(t, filepath.Join(home, "opencode.db"), session)
	for written, want := range map[int]string{5000: "m 5000-6000 100/7", 50: calls[0], 7000: calls[0]} {
		testkit.Must(t, os.Chtimes(filepath.Join(home, object), time.Time{}, agenttest.At(written)))
		r, _ := agenttest.Load(t, input.Options{}, home)
		testkit.Equal(t, r.Described()[0], want)
	}
}

func TestSinceGoesByTheWALAndSparesOldSessions(t *testing.T) {
	path := filepath.Join(agenttest.Home(t), ".local/share/opencode/opencode.db")
	db := database(t, path, session, subAgent)
	exec(t, db, `DROP TABLE part; CREATE TABLE part (id)`) // To read any session is now an error.
	testkit.Must(t, os.Chtimes(path, time.Time{}, agenttest.At(0)))
	_, err := input.Load(t.Context(), []string{path}, input.Options{Since: agenttest.At(500000)}, nil)
	testkit.Has(t, fmt.Sprint(err), "no log has been written since", "the latest is of")

	exec(t, db, `DROP TABLE part; CREATE TABLE part (id, message_id, data)`)
	_, sessions := agenttest.Load(t, input.Options{Since: agenttest.At(350000)})
	testkit.Equal(t, sessions, []string{"opencode ses_1 1.19.5 shop A name"})
}

func TestTheLatestSessionsAreReadAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "opencode.db")
	db := database(t, path, session, subAgent)
	doing := func() (all []string) {
		file, err := agentlog.ReadLatest(t.Context(), agents.Logs(), path)
		testkit.Must(t, err)
		for _, one := range file.BySession() {
			a, _ := one.Now(agenttest.At(505000))
			all = append(all, a.Session+" "+a.Doing)
		}
		return all
	}
	testkit.Equal(t, doing(), []string{"ses_1 rate limited"})
	open := func(text string) string {
		return strings.NewReplacer(`,"completed":@1`, "", `,"end":@1`, "").Replace(text)
	}
	insert(t, db, export(`"id":"ses_3"`, prompt(500000, ""), open(answer(500000, 1, "", begins))))
	insert(t, db, export(`"id":"ses_4"`, prompt(501000, ""),
		open(answer(501000, 1, "", begins, tool(502000, 1, "bash", "")))))
	testkit.Equal(t, doing(), []string{"ses_4 npm test", "ses_3 model", "ses_1 rate limited"})
}

func TestOtherAgentsFilesAreRefusedByName(t *testing.T) {
	home := agenttest.Home(t, "atif.json", `{"schema_version":"ATIF-v1.5","agent":{},"steps":[]}`)
	exec(t, database(t, filepath.Join(home, "other.db")), `DROP TABLE part`)
	for name, want := range map[string]string{"atif.json": "an ATIF trajectory", "other.db": "an SQLite database other"} {
		_, err := input.Load(t.Context(), []string{filepath.Join(home, name)}, input.Options{}, nil)
		testkit.Has(t, fmt.Sprint(err), want)
	}
}

func FuzzLog(f *testing.F) {
	f.Add(session)
	f.Add(subAgent)
	agenttest.Fuzz(f)
}

func TestWatchFollowsTheDatabase(t *testing.T) {
	database(t, filepath.Join(agenttest.Home(t), ".local/share/opencode/opencode.db"), session, subAgent)
	logs := watch.NewLogs("")
	testkit.Must(t, logs.Update(time.Now()))
	testkit.Equal(t, logs.Line(), "waiting for you")
}
