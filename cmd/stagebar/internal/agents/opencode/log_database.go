package opencode

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/agentlog"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/livedb"
)

const (
	// Of a live database, only the last messages of the latest sessions are read.
	liveSessions, liveMessages = 8, 10
	// messagesAtOnce bounds the memory, and the work that is done again when the database has changed.
	messagesAtOnce = 50
	// longestRow is in bytes. A longer one is counted as unread.
	longestRow = 32 << 20
)

// The columns time_created and time_updated are in Unix milliseconds. Older versions touch a session only at a prompt.
const (
	sessionsQuery = `SELECT id, coalesce(parent_id, ''), project_id, directory, version, title, time_created,
		max(time_updated, coalesce((SELECT max(time_created) FROM message WHERE session_id = session.id), 0)) AS written
		FROM session `
	allSessions    = sessionsQuery + `ORDER BY time_created, id`
	latestSessions = sessionsQuery + `WHERE parent_id IS NULL ORDER BY written DESC LIMIT ?`

	messageIDs = `SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id`
	// A message's own row comes before those of its parts.
	messageRows = `WITH wanted AS (SELECT key AS place, value AS id FROM json_each(?1))
		SELECT place, '', iif(octet_length(data) <= ?2, data, '') FROM wanted CROSS JOIN message ON message.id = wanted.id
		UNION ALL
		SELECT place, part.id, iif(octet_length(data) <= ?2, data, '') FROM wanted CROSS JOIN part ON message_id = wanted.id`
)

// sessionRow is a session, and when it was last written.
type sessionRow struct {
	about
	written int64
}

func scanSession(rows *sql.Rows) (s sessionRow, err error) {
	err = rows.Scan(&s.id, &s.parent, &s.project, &s.folder, &s.version, &s.title, &s.created, &s.written)
	s.created *= int64(time.Millisecond)
	return s, err
}

func scanID(rows *sql.Rows) (id string, err error) {
	err = rows.Scan(&id)
	return id, err
}

// dataRow is a message, or with an id one of its parts.
type dataRow struct {
	place        int // of the message
	partID, data string
}

func scanData(rows *sql.Rows) (r dataRow, err error) {
	err = rows.Scan(&r.place, &r.partID, &r.data)
	return r, err
}

func readDatabase(ctx context.Context, log agentlog.Log, db *livedb.DB) error {
	query, args := allSessions, []any(nil)
	if log.IsLive() {
		query, args = latestSessions, []any{liveSessions}
	}
	sessions, err := livedb.Query(ctx, db, scanSession, query, args...)
	if err != nil {
		return err
	}
	for _, row := range sessions {
		if written := time.UnixMilli(row.written); written.Before(log.Source().Since) {
			log.Spare(written)
		} else if err := readSession(ctx, log, db, row.about); err != nil {
			return err
		}
	}
	return nil
}

func readSession(ctx context.Context, log agentlog.Log, db *livedb.DB, a about) error {
	ids, err := livedb.Query(ctx, db, scanID, messageIDs, a.id)
	if err != nil {
		return err
	}
	if log.IsLive() {
		ids = ids[max(len(ids)-liveMessages, 0):]
	}
	s := newSession(log, a)
	s.snapshots = snapshotsOf(log.Source().Path, a.project)
	defer s.Finish()
	for some := range slices.Chunk(ids, messagesAtOnce) {
		list, _ := json.Marshal(some) // Strings cannot fail.
		rows, err := livedb.Query(ctx, db, scanData, messageRows, string(list), longestRow)
		if err != nil {
			return err
		}
		s.rows(rows)
	}
	return nil
}

func (s *session) rows(rows []dataRow) {
	slices.SortFunc(rows, func(a, b dataRow) int { return cmp.Or(a.place-b.place, cmp.Compare(a.partID, b.partID)) })
	for len(rows) > 0 {
		info := rows[0]
		var parts []gjson.Result
		for rows = rows[1:]; len(rows) > 0 && rows[0].place == info.place; rows = rows[1:] {
			if part := gjson.Parse(rows[0].data); part.IsObject() {
				parts = append(parts, part)
			} else {
				s.log.Skip()
			}
		}
		s.message(gjson.Parse(info.data), parts)
	}
}
