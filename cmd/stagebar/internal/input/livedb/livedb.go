// Package livedb reads an SQLite database that another program may be writing, and leaves no trace.
//
// Even a read-only connection of the usual kind takes locks, which hold up the writer's checkpoints,
// and makes or changes files beside the database. So SQLite gets the files through an [fs.FS],
// which can do neither, and keeps its index of the write-ahead log (WAL) in memory.
//
// That view is sound while the writer only appends to the WAL. Once it has copied the WAL into the
// database, or has begun the WAL anew, what was being read is read again.
package livedb

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver
	"modernc.org/sqlite/vfs"
)

// magic begins every database.
const magic = "SQLite format 3\x00"

// walSuffix makes the name of a database's WAL.
const walSuffix = "-wal"

// Is reports whether a file that starts with head is an SQLite database.
func Is(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// IsAt reports whether a path is that of a database's own file, and not of a pipe or a packed copy.
func IsAt(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(magic))
	_, err = io.ReadFull(file, head)
	return err == nil && Is(head)
}

// Written returns when a database was last written, given its own time. That stands still while its WAL grows.
func Written(path string, own time.Time) time.Time {
	if wal, err := os.Stat(resolve(path) + walSuffix); err == nil && wal.ModTime().After(own) {
		return wal.ModTime()
	}
	return own
}

// resolve follows links, as SQLite does to find the WAL.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// DB is a database, for one goroutine.
type DB struct {
	path  string
	files *vfs.FS
	view  *sql.DB // nil until the next read
	seen  state   // just before the view was opened
}

// Open does not touch the file yet.
func Open(path string) *DB { return &DB{path: resolve(path)} }

// state is what stays the same for as long as a view is sound.
type state struct {
	size, written int64
	hasWAL        bool
	walHeader     [32]byte // its salts change when the WAL begins anew
}

func (db *DB) state() (s state, err error) {
	info, err := os.Stat(db.path)
	if err != nil {
		return s, err
	}
	s.size, s.written = info.Size(), info.ModTime().UnixNano()
	if info, err := os.Stat(db.path + walSuffix); err != nil || !info.Mode().IsRegular() {
		return s, nil
	}
	wal, err := os.Open(db.path + walSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	defer wal.Close()
	_, err = io.ReadFull(wal, s.walHeader[:])
	s.hasWAL = err == nil // A shorter one holds nothing.
	return s, nil
}

func (db *DB) openView() (err error) {
	if db.seen, err = db.state(); err != nil {
		return err
	}
	name, files, err := vfs.New(os.DirFS(filepath.Dir(db.path)))
	if err != nil {
		return err
	}
	// The exclusive mode locks nothing here. It is what has SQLite do without the shared index.
	options := url.Values{
		"vfs": {name}, "mode": {"ro"},
		"_pragma": {"locking_mode(exclusive)", "temp_store(memory)", "trusted_schema(off)"},
	}
	if !db.seen.hasWAL {
		options.Set("immutable", "1")
	}
	db.files = files
	if db.view, err = sql.Open("sqlite", "file:"+url.PathEscape(filepath.Base(db.path))+"?"+options.Encode()); err == nil {
		db.view.SetMaxOpenConns(1)
	}
	return err
}

// Close frees the view.
func (db *DB) Close() {
	if db.view != nil {
		db.view.Close()
	}
	if db.files != nil {
		db.files.Close()
	}
	db.view, db.files = nil, nil
}

// mostTries is how often a query is run before the writer is taken to be too busy.
const mostTries = 20

// ErrBusy is the error for a database that never holds still for long enough.
var ErrBusy = errors.New("the database kept changing while it was read; try again")

// Scan makes a value of the current row.
type Scan[T any] = func(*sql.Rows) (T, error)

// Query returns what scan makes of each row, all from one state of the database. It may scan a row more than once.
func Query[T any](ctx context.Context, db *DB, scan Scan[T], query string, args ...any) ([]T, error) {
	for range mostTries {
		if db.view == nil {
			if err := db.openView(); err != nil {
				return nil, err
			}
		}
		all, err := collect(ctx, db.view, scan, query, args)
		if now, _ := db.state(); now == db.seen || ctx.Err() != nil { // A file that is gone fails the next try.
			return all, err
		}
		db.Close()
	}
	return nil, ErrBusy
}

func collect[T any](ctx context.Context, view *sql.DB, scan Scan[T], query string, args []any) ([]T, error) {
	rows, err := view.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		one, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

// Tables returns the names of the tables.
func (db *DB) Tables(ctx context.Context) ([]string, error) {
	return Query(ctx, db, func(rows *sql.Rows) (name string, err error) {
		err = rows.Scan(&name)
		return name, err
	}, `SELECT name FROM sqlite_schema WHERE type = 'table'`)
}
