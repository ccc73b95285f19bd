package words

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/stagebar/stagebar/internal/model/maybe"
)

// Time returns a duration with three or so digits.
func Time(d time.Duration) string {
	switch ms := Millis(d); {
	case d <= -100*time.Second:
		return "-" + Time(d.Abs())
	case d >= time.Hour-time.Second/2:
		minutes := int64(d.Round(time.Minute) / time.Minute)
		return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
	case d >= 100*time.Second:
		seconds := int64(d.Round(time.Second) / time.Second)
		return strings.TrimSuffix(fmt.Sprintf("%dm%02ds", seconds/60, seconds%60), "00s")
	case d.Abs() >= time.Second-time.Millisecond/2:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case d.Abs() >= 100*time.Millisecond:
		return fmt.Sprintf("%.0f ms", ms)
	case d.Abs() >= 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", ms)
	default:
		return fmt.Sprintf("%.2f ms", ms)
	}
}

// Offset returns how far into a run a moment is: in seconds, or as on a clock where the run is long.
func Offset(at, wall time.Duration) string {
	if wall < 1000*time.Second {
		return fmt.Sprintf("%.3fs", at.Seconds())
	}
	seconds := int64(at / time.Second)
	return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
}

// Millis returns a duration in milliseconds.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Share returns part as a whole percentage of total.
func Share[N ~int | ~int64](part, total N) string {
	if total == 0 {
		return "0%"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(total))
}

// Bytes returns a size in decimal units.
func Bytes(n int64) string {
	if n > -1000 && n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	value, prefix := humanize.ComputeSI(float64(n))
	return fmt.Sprintf("%.1f %sB", value, prefix)
}

// Number returns a whole number with its thousands set apart.
func Number[N ~int | ~int32 | ~int64](n N) string { return humanize.Comma(int64(n)) }

// Count returns a number with its noun, as in "1 call" and "1,200 calls".
func Count[N ~int | ~int32 | ~int64](n N, noun string) string {
	if n != 1 {
		if strings.HasSuffix(noun, "s") {
			noun += "e"
		}
		noun += "s"
	}
	return Number(n) + " " + noun
}

// List joins the first few items, and counts the others.
func List(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), Number(len(items)-most))
	}
	last := len(items) - 1
	if last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// IsControl reports whether c could command a terminal, break a line, or reorder
// the text around it, as U+202E does to make "gpj.exe" read as "exe.jpg".
func IsControl(c rune) bool {
	if c <= unicode.MaxASCII { // Nearly all text is ASCII, and needs no look-up in Unicode's tables.
		return c < ' ' || c == unicode.MaxASCII
	}
	isNoncharacter := c == 0xFFFE || c == 0xFFFF
	return unicode.IsControl(c) || unicode.In(c, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || isNoncharacter
}

// Plain makes a user's text safe to show, on one line.
func Plain(text string) string {
	return strings.Map(func(c rune) rune {
		if IsControl(c) {
			return '?'
		}
		return c
	}, text)
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// IgnoreLine returns the gitignore pattern for exactly one relative path.
func IgnoreLine(path string) string { return "/" + globEscaper.Replace(path) }

// RoundMillis returns a duration as milliseconds with three decimals.
func RoundMillis(d time.Duration) float64 { return Millis(d.Round(time.Microsecond)) }

// FromMillis is the reverse of [RoundMillis].
func FromMillis(ms float64) time.Duration {
	const longest = 1 << 62 // Past this, the conversion could wrap around.
	return time.Duration(min(math.Round(ms*float64(time.Millisecond)), longest))
}

// Moment returns a day and a time of day in the local zone, such as "Tue 29 Dec 14:02".
func Moment(t time.Time) string { return t.Local().Format("Mon 2 Jan 15:04") }

// Money returns an amount as package price counts it, in dollars, or a dash if it is unknown.
func Money(amount maybe.Int) string {
	switch dollars := float64(amount.N()) / 1e9; {
	case !amount.Known():
		return "-"
	case dollars >= 100:
		return "$" + Number(int64(math.Round(dollars)))
	case dollars >= 0.1 || dollars == 0:
		return fmt.Sprintf("$%.2f", dollars)
	case dollars >= 0.001:
		return fmt.Sprintf("$%.3f", dollars)
	}
	return "under $0.001"
}
