package words_test

import (
	"math"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/internal/words"
)

func TestTime(t *testing.T) {
	for length, want := range map[time.Duration]string{
		0: "0.00 ms", 1234 * time.Microsecond: "1.23 ms", 45670 * time.Microsecond: "45.7 ms",
		705 * time.Millisecond:    "705 ms",
		999600 * time.Microsecond: "1.00 s", -2 * time.Second: "-2.00 s", 336 * time.Second: "5m36s",
	} {
		testkit.Equal(t, words.Time(length), want)
	}
	testkit.Has(t, words.Time(math.MaxInt64), "2562047h")
}

func TestCountsAndLists(t *testing.T) {
	testkit.Equal(t, words.Count(1, "call"), "1 call")
	testkit.Equal(t, words.Count(1200, "call"), "1,200 calls")
	testkit.Equal(t, words.Count(2, "process"), "2 processes")
	testkit.Equal(t, []string{words.Bytes(999), words.Bytes(36_200)}, []string{"999 B", "36.2 kB"})
	testkit.Equal(t, []string{words.Share(1, 3), words.Share(1, 0)}, []string{"33%", "0%"})
	abc := []string{"a", "b", "c"}
	testkit.Equal(t, words.List(nil, 2), "")
	testkit.Equal(t, words.List(abc[:1], 2), "a")
	testkit.Equal(t, words.List(abc, 3), "a, b and c")
	testkit.Equal(t, words.List(abc, 2), "a, b and 1 more")
}

func TestPlainLetsNothingCommandOrReorder(t *testing.T) {
	const (
		controls   = "\x00\n\r\x1b\x7f\u0085\u009b"
		bidi       = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
		separators = "\u2028\u2029"
	)
	for _, c := range controls + bidi + separators {
		testkit.Equal(t, words.Plain("a"+string(c)+"b"), "a?b")
	}
	const ordinary = "naïve 名前 שלום 👩\u200d💻"
	testkit.Equal(t, words.Plain(ordinary), ordinary)
}

func TestIgnoreLineMatchesOnlyThatPath(t *testing.T) {
	testkit.Equal(t, words.IgnoreLine("a[1]/*?"), `/a\[1]/\*\?`)
}
