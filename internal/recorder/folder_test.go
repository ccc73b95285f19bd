package recorder_test

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestARemovedFolderComesBackByItselfWithEverySpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, tracer, run := start(t, recorder.Config{})
		emit(tracer, 3)
		advance(time.Second)
		testkit.Must(t, os.RemoveAll(run.Dir))
		emit(tracer, 2)
		advance(2 * time.Minute)
		testkit.Equal(t, written(run), 5)

		emit(tracer, 1)
		advance(time.Second)
		testkit.Equal(t, written(run), 6)
	})
}

// "git stash -a" removes the folder, and "git stash pop" fails if it is there again.
func TestAFolderThatIsGoneForAMinuteIsNotMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, tracer, run := start(t, recorder.Config{})
		stash := run.Dir + ".stash"
		advance(time.Second)
		for range 2 { // The first absence must not count towards the second.
			testkit.Must(t, os.Rename(run.Dir, stash))
			emit(tracer, 2)
			advance(time.Minute)
			_, err := os.Stat(run.Dir)
			testkit.ErrorIs(t, err, os.ErrNotExist)
			testkit.Must(t, os.Rename(stash, run.Dir))
			advance(time.Minute)
		}
		testkit.Must(t, r.Shutdown(t.Context()))
		testkit.Equal(t, written(run), 4)
	})
}

func TestARunRollsEvenIfItsFolderHasBeenRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, tracer, run := start(t, recorder.Config{SpanLimit: 10})
		emit(tracer, 10)
		advance(time.Second)
		testkit.Must(t, os.RemoveAll(run.Dir))
		emit(tracer, 1)
		testkit.Must(t, r.Shutdown(t.Context()))
		testkit.Equal(t, summaries(run, "[spans,lost.local]"), []string{"[10,0]", "[1,0]"})
		testkit.Equal(t, written(allRuns(run)[0]), 10)
	})
}
