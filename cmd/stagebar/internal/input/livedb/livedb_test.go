package livedb_test

import (
	"cmp"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/livedb"
	"github.com/stagebar/stagebar/internal/testkit"
)

const accounts = 200

// writer returns a database whose balances always add up to 0, with a page for each. It waits for no lock.
func writer(t *testing.T) (db *sql.DB, path string) {
	path = filepath.Join(t.TempDir(), "live.db")
	db, err := sql.Open("sqlite", path)
	testkit.Must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(`PRAGMA journal_mode = wal; PRAGMA synchronous = off; PRAGMA wal_autocheckpoint = 0;
		CREATE TABLE account (id INTEGER PRIMARY KEY, balance, padding);
		WITH RECURSIVE n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE i < 200)
		INSERT INTO account SELECT i, 0, zeroblob(3000) FROM n`)
	testkit.Must(t, err)
	return db, path
}

func transfer(db *sql.DB) error {
	_, err := db.Exec(`UPDATE account SET balance = balance + iif(id = 1, 1, -1) WHERE id IN (1, ?)`, accounts)
	return err
}

// checkpoint fails if any reader holds a lock.
func checkpoint(db *sql.DB) error {
	var busy, frames, copied int
	if err := db.QueryRow(`PRAGMA wal_checkpoint(truncate)`).Scan(&busy, &frames, &copied); err != nil || busy == 0 {
		return err
	}
	return errors.New("the checkpoint was held up")
}

// balances calls midway after the first row of each try.
func balances(t *testing.T, path string, midway func()) ([]int, error) {
	db := livedb.Open(path)
	defer db.Close()
	return livedb.Query(t.Context(), db, func(rows *sql.Rows) (balance int, err error) {
		var id int
		if err = rows.Scan(&id, &balance); id == 1 {
			midway()
		}
		return balance, err
	}, `SELECT id, balance FROM account`)
}

func listing(t *testing.T, path string) (files []string) {
	entries, err := os.ReadDir(filepath.Dir(path))
	testkit.Must(t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		testkit.Must(t, err)
		sum := sha256.Sum256([]byte(testkit.Read(t, filepath.Dir(path), entry.Name())))
		files = append(files, fmt.Sprint(entry.Name(), info.ModTime(), sum))
	}
	return files
}

func TestNothingIsChangedOrMade(t *testing.T) {
	db, path := writer(t)
	testkit.Must(t, transfer(db))
	// A writer that was killed leaves its WAL, which a usual reader would mend.
	killed := filepath.Join(testkit.Write(t, t.TempDir(),
		"a.db", testkit.Read(t, path), "a.db-wal", testkit.Read(t, path+"-wal")), "a.db")
	check := func(path string, files int) {
		before := listing(t, path)
		all, err := balances(t, path, func() { testkit.Equal(t, listing(t, path), before) })
		testkit.Must(t, err)
		testkit.Equal(t, []int{len(before), len(all), all[0]}, []int{files, accounts, 1})
		testkit.Equal(t, listing(t, path), before)
	}
	check(killed, 2)
	check(path, 3)
	testkit.Must(t, db.Close())
	check(path, 1)
}

func TestACheckpointIsNotHeldUpAndTearsNoRead(t *testing.T) {
	db, path := writer(t)
	tries := 0
	all, err := balances(t, path, func() {
		if tries++; tries <= 3 {
			testkit.Must(t, cmp.Or(transfer(db), checkpoint(db), transfer(db)))
		}
	})
	testkit.Must(t, err)
	testkit.Equal(t, []int{tries, all[0], all[accounts-1]}, []int{4, 6, -6})

	_, err = balances(t, path, func() { testkit.Must(t, cmp.Or(checkpoint(db), transfer(db))) })
	testkit.ErrorIs(t, err, livedb.ErrBusy)
}

func TestEachReadIsOfOneStateWhileAWriterWorks(t *testing.T) {
	db, path := writer(t)
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 1; i <= 3000 && err == nil; i++ {
			if err = transfer(db); err == nil && i%200 == 0 {
				err = checkpoint(db)
			}
		}
		done <- err
	}()
	for last := 0; last < 3000; {
		isOver := len(done) > 0
		all, err := balances(t, path, func() {})
		if errors.Is(err, livedb.ErrBusy) {
			continue
		}
		testkit.Must(t, err)
		if all[0]+all[accounts-1] != 0 || all[0] < last || isOver && all[0] != 3000 {
			t.Fatalf("after %d transfers, the balances are %d and %d", last, all[0], all[accounts-1])
		}
		last = all[0]
	}
	testkit.Must(t, <-done)
}
