package watch

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/logfiles"
	"github.com/stagebar/stagebar/internal/report/screen"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
	"github.com/stagebar/stagebar/internal/words"
)

const (
	// underWay is how long after its last line a session is still shown.
	underWay = time.Hour
	// mostSessions bounds those that are followed. searchEvery is how often new ones are looked for.
	mostSessions = 20
	searchEvery  = 2 * time.Second
	// longestCall is longer than a model is silent. Past it, the agent has probably been ended.
	longestCall = 20 * time.Minute
)

// Logs follows the logs of the sessions under way.
type Logs struct {
	places   []string // folders, or one log
	tails    []*logTail
	searched time.Time
	now      time.Time
	sessions []agentlog.Activity // the latest first
}

// NewLogs follows one log, those in a folder, or with no path those in the agents' usual places.
func NewLogs(path string) *Logs {
	if path == "" {
		return &Logs{places: logfiles.UsualPlaces(agents.Logs())}
	}
	return &Logs{places: []string{path}}
}

// Update reads what has been appended up to now.
func (l *Logs) Update(now time.Time) error {
	ctx := context.Background()
	if now.Sub(l.searched) >= searchEvery {
		l.search(ctx, now)
	}
	l.now, l.sessions = now, nil
	for _, tail := range l.tails {
		if err := tail.look(ctx, now); err != nil || tail.log == nil {
			continue // It has been removed, or is no log.
		}
		sessions := tail.log.BySession()
		for _, session := range sessions {
			// A database has old sessions too.
			a, found := session.Now(now)
			if found && a.Doing != agentlog.Exited && (len(sessions) == 1 || now.Sub(a.Since) <= underWay) {
				l.sessions = append(l.sessions, a)
			}
		}
	}
	slices.SortStableFunc(l.sessions, func(a, b agentlog.Activity) int { return b.Since.Compare(a.Since) })
	return nil
}

func (l *Logs) search(ctx context.Context, now time.Time) {
	paths := l.places
	if info, err := os.Stat(l.places[0]); len(l.places) > 1 || err != nil || info.IsDir() {
		// A place that is missing has no session.
		files, _ := logfiles.Find(ctx, l.places, logfiles.Patterns(agents.Logs())...)
		files = slices.DeleteFunc(files, func(f logfiles.File) bool {
			return now.Sub(f.Written) > underWay || filepath.Base(filepath.Dir(f.Path)) == "subagents"
		})
		paths = nil
		for _, f := range files[max(len(files)-mostSessions, 0):] {
			paths = append(paths, f.Path)
		}
	}
	known := l.tails
	l.tails, l.searched = nil, now
	for _, path := range paths {
		tail := &logTail{path: path}
		if at := slices.IndexFunc(known, func(t *logTail) bool { return t.path == path }); at >= 0 {
			tail = known[at]
		}
		l.tails = append(l.tails, tail)
	}
}

// Line says in a few words what the latest session is doing. One in the working folder's project comes first.
func (l *Logs) Line() string {
	folder, _ := os.Getwd() // Without one, no project comes first.
	project := agentlog.ProjectOf(folder)
	if len(l.sessions) == 0 {
		return "no session"
	}
	at := slices.IndexFunc(l.sessions, func(a agentlog.Activity) bool { return a.Project == project })
	return words.Plain(l.describe(l.sessions[max(at, 0)]))
}

func (l *Logs) describe(a agentlog.Activity) string {
	age := max(l.now.Sub(a.Since), 0)
	switch {
	case a.Doing == agentlog.WaitingForYou:
		return a.Doing
	case age > longestCall && (a.Doing == agentlog.AskingModel || a.Doing == agentlog.Retrying):
		return "silent, " + seconds(age)
	case a.MayBeAsking:
		return fmt.Sprintf("%s, %s (or %s)", a.Doing, seconds(age), agentlog.WaitingForYou)
	}
	return a.Doing + ", " + seconds(age)
}

// seconds has no decimals, which would only flicker.
func seconds(age time.Duration) string {
	if age < 100*time.Second {
		return fmt.Sprintf("%d s", age/time.Second)
	}
	return words.Time(age)
}

// idLength takes in all of the time with which some agents' ids begin.
const idLength = 13

// Draw writes a row for each session.
func (l *Logs) Draw(out io.Writer, width, height int) error {
	p := screen.NewPage(width)
	if len(l.sessions) == 0 {
		p.Wrap("", "No agent has written to its log in the last hour. For a run folder, use stagebar watch RUN.")
		return p.Print(out)
	}
	p.Line("%s, at %s", words.Count(len(l.sessions), "session"), l.now.Format(time.TimeOnly))
	rows := [][]string{{"project", "agent", "session", "since", "now"}}
	for _, a := range l.sessions[:min(len(l.sessions), max(height-4, 1))] {
		rows = append(rows, []string{
			screen.Clip(a.Project, 16), a.Agent, a.Session[:min(len(a.Session), idLength)],
			a.Since.Format(time.TimeOnly), l.describe(a),
		})
	}
	p.Gap()
	p.Table("llllL", rows)
	return p.Print(out)
}

// IsLog reports whether a path is an agent's log, or a folder that is no run and has logs.
func IsLog(ctx context.Context, path string) bool {
	tail := &logTail{path: path}
	if tail.look(ctx, time.Now()) == nil {
		return tail.format != nil || tail.log != nil
	}
	if runfolder.IsRun(path) {
		return false
	}
	// One that is missing may become a run.
	files, _ := logfiles.Find(ctx, []string{path}, logfiles.Patterns(agents.Logs())...)
	return slices.ContainsFunc(files, func(f logfiles.File) bool {
		return filepath.Base(f.Path) != layout.FileTrace && IsLog(ctx, f.Path)
	})
}
