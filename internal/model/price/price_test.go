package price

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/work"
)

func usage(input, cached, written, forHour, output int) work.Usage {
	return work.Usage{
		InputTokens: maybe.Of(input), CachedTokens: maybe.Of(cached), CacheWriteTokens: maybe.Of(written),
		CacheWriteHourTokens: maybe.Of(forHour), OutputTokens: maybe.Of(output),
	}
}

func day(text string) int64 {
	at, _ := time.Parse(time.DateOnly, text)
	return at.UnixNano()
}

func TestEveryRowOfTheBuiltInTableIsRead(t *testing.T) {
	var table Table
	lines := strings.Split(strings.TrimSpace(builtInText), "\n")
	if lines[1] != strings.Join(Columns, ",") || day(Date()) < day("2026-01-01") {
		t.Errorf("it begins with %q", lines[:2])
	}
	for _, line := range lines[2:] {
		if err := table.Add(strings.Split(line, ",")); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestWhatACallCosts(t *testing.T) {
	const unknown = -1
	for _, c := range []struct {
		model, day string
		usage      work.Usage
		dollars    float64
	}{
		{"claude-opus-4-7", "2026-09-01", usage(100_000, 70_000, 20_000, 0, 1000), 0.05 + 0.035 + 0.125 + 0.025},
		{"claude-opus-4-7", "2026-09-01", usage(20_000, 0, 20_000, 10_000, 0), 0.0625 + 0.1},
		{"claude-opus-4-6", "2026-03-12", usage(300_000, 0, 0, 0, 0), 3},
		{"claude-opus-4-6", "2026-03-12", usage(200_000, 0, 0, 0, 0), 1},
		{"claude-opus-4-6", "2026-03-13", usage(300_000, 0, 0, 0, 0), 1.5},
		{"us.anthropic.claude-haiku-4-5-20251001-v1:0", "2026-09-01", usage(100_000, 0, 0, 0, 0), 0.1},
		{"claude-haiku-4-5@20251001", "2026-09-01", usage(100_000, 0, 0, 0, 0), 0.1},
		{"anthropic/Claude-Opus-4.7[1m]", "2026-09-01", usage(100_000, 0, 0, 0, 0), 0.5},
		{"claude-opus-5-99", "2026-09-01", usage(100_000, 0, 0, 0, 0), unknown},
		{"claude-opus-4-7-fast", "2026-09-01", usage(100_000, 0, 0, 0, 0), unknown},
		{"gpt-5", "2026-09-01", work.Usage{}, unknown},
	} {
		if got := NewList(Table{}).Of(Call{Model: c.model, At: day(c.day), Usage: c.usage}); got != FromDollars(c.dollars) {
			t.Errorf("%s on %s: %v billionths, want %v dollars", c.model, c.day, got, c.dollars)
		}
	}
}

func TestTheUsersPriceComesFirstAndThenTheAgents(t *testing.T) {
	var own Table
	if err := own.Add([]string{"gpt-5", "10", "0", "", "", "", "", ""}); err != nil {
		t.Fatal(err)
	}
	call := Call{Model: "gpt-5", Usage: usage(100_000, 0, 0, 0, 0), Stated: FromDollars(7)}
	cached := Call{Model: "gpt-5", Usage: usage(100_000, 1, 0, 0, 0)}
	got := []maybe.Int{NewList(own).Of(call), NewList(Table{}).Of(call), NewList(own).Of(cached)}
	if want := []maybe.Int{FromDollars(1), FromDollars(7), {}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
