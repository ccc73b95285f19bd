package dates_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/words/dates"
)

var now = time.Date(2026, 12, 31, 15, 4, 0, 0, time.FixedZone("", 3600)) // a Thursday

func TestTimesAsPeopleTypeThem(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-12-24 15:04": {"1w", "7d", "1 week", "a week ago", "last week", "168h", "7 days ago"},
		"2026-12-28 00:00": {"monday", "Mon", "last monday", "28 Dec", "December 28th", "28.12.2026", "12/28/26",
			"2026/12/28", "this week"},
		"2026-12-31 00:00": {"today", "thursday", "Dec 31, 2026", "20261231"},
		"2026-12-24 00:00": {"last thursday", "24-Dec-2026", "24/12"},
		"2026-12-31 09:30": {"09:30", "9:30am", "2026-12-31T09:30", "2026-12-31 08:30Z", "today at 9:30"},
		"2026-12-30 14:00": {"yesterday 2pm", "wed 14:00", "30 Dec, 14:00"},
		"2026-12-30 03:04": {"1.5d", "36h"},
		"2026-12-01 00:00": {"this month"},
		"2026-08-05 09:00": {"5 August 9am", "Aug 5 at 09:00"},
	} {
		for _, text := range texts {
			got, err := dates.Time(text, now)
			if err != nil || got.In(now.Location()).Format("2006-01-02 15:04") != want {
				t.Errorf("%q is %v, %v; want %s", text, got, err, want)
			}
		}
	}
	for text, want := range map[string]string{"3/4/2026": "which is the day", "soon": "such as 90m", "31 Feb": "such as"} {
		_, err := dates.Time(text, now)
		testkit.Has(t, fmt.Sprint(err), want)
	}
}

func FuzzTime(f *testing.F) {
	f.Add("last monday at 9:30pm")
	f.Fuzz(func(t *testing.T, text string) {
		at, err := dates.Time(text, now)
		if again, againErr := dates.Time(" "+text+" ", now); !again.Equal(at) || (err == nil) != (againErr == nil) {
			t.Errorf("spaces around %q change it", text)
		}
	})
}
