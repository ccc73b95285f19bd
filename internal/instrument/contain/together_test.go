package contain_test

import (
	"testing"

	"github.com/stagebar/stagebar/internal/instrument/contain"
)

func TestAPanicBesideTheCallerReachesIt(t *testing.T) {
	finished := false
	defer func() {
		if cause := recover(); cause != "fault" || !finished {
			t.Errorf("recovered %v, and the other work finished: %v", cause, finished)
		}
	}()
	contain.Together(func() { panic("fault") }, func() { finished = true })
}
