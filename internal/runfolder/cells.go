package runfolder

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/stagebar/stagebar/internal/model/maybe"
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/words"
)

// text keeps a user's text on one line of UTF-8 that reads as it is written, and
// from being a formula.
func text(cell string) string {
	cell = eachPart(cell, guard) // Some spreadsheets split at semicolons too.
	if !utf8.ValidString(cell) || strings.ContainsFunc(cell, words.IsControl) {
		escaped := strconv.Quote(cell)
		return escaped[1 : len(escaped)-1]
	}
	return cell
}

// CellText undoes the guard that a text cell gets against becoming a formula.
func CellText(cell string) string { return eachPart(cell, unguard) }

func eachPart(text string, change func(string) string) string {
	if !strings.Contains(text, ";") {
		return change(text)
	}
	parts := strings.Split(text, ";")
	for i := range parts {
		parts[i] = change(parts[i])
	}
	return strings.Join(parts, ";")
}

func guard(text string) string {
	if looksLikeFormula(text) {
		return "'" + text
	}
	return text
}

func unguard(text string) string {
	if looksLikeFormula(text) {
		return strings.TrimPrefix(text, "'")
	}
	return text
}

func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, "' ")
	return text != "" && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}

func number[N int | int32 | int64](n N) string { return maybe.Of(n).String() }

// positive leaves a cell empty where 0 stands for none.
func positive(n int32) string {
	if n <= 0 {
		return ""
	}
	return number(n)
}

func millis(d time.Duration) string { return decimal(d, time.Microsecond, 3) }

// knownMillis takes nanoseconds.
func knownMillis(nanos maybe.Int) string {
	if !nanos.Known() {
		return ""
	}
	return millis(time.Duration(nanos.N()))
}

func seconds(d time.Duration) string { return decimal(d, 100*time.Microsecond, 4) }

// decimal counts the steps in d, which is not negative, and puts a point before the last
// digits. A float would lose the last of them in a long run.
func decimal(d, step time.Duration, places int) string {
	digits := strconv.FormatInt(int64(d.Round(step)/step), 10)
	digits = strings.Repeat("0", max(places+1-len(digits), 0)) + digits
	return digits[:len(digits)-places] + "." + digits[len(digits)-places:]
}

// dollars leaves an unknown amount empty.
func dollars(amount maybe.Int) string {
	if !amount.Known() {
		return ""
	}
	return strconv.FormatFloat(*price.Dollars(amount), 'f', -1, 64)
}
