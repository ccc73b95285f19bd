package tape

import (
	"iter"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// digests say whether two texts are the same, word for word and in order, without holding
// either. A rerun changes some words, so there is one for each degree of sameness:
//
//	exact      job 550e8400-e29b-41d4 took 12ms, 3 failed
//	timeless   job 550e8400-e29b-41d4 took #, 3 failed
//	steady     job # took #, 3 failed
//	letters    job # took #, # failed
type digests struct {
	Exact    uint64 `json:"exact,string"`
	Timeless uint64 `json:"timeless,string"`
	Steady   uint64 `json:"steady,string"`
	Letters  uint64 `json:"letters,string"`
}

// add takes in the next word.
func (d *digests) add(word string) {
	exact := xxhash.Sum64String(word)
	timeless, steady, letters := exact, exact, exact
	if hasDigit(word) {
		timeless, letters = hashWithout(word, isClock), hashWithout(word, hasDigit)
		steady = hashWithout(word, func(field string) bool { return isClock(field) || isRandomID(field) })
	}
	*d = digests{chain(d.Exact, exact), chain(d.Timeless, timeless), chain(d.Steady, steady), chain(d.Letters, letters)}
}

// chain makes a hash depend on the order of its parts. The factor is FNV's 64-bit prime.
func chain(before, next uint64) uint64 { return (before<<7|before>>57)*1099511628211 ^ next }

// hashWithout hashes a word, with one placeholder for the fields that are left out.
func hashWithout(word string, leaveOut func(field string) bool) (hash uint64) {
	for field := range fieldsOf(word) {
		if leaveOut(field) {
			field = "#"
		}
		hash = chain(hash, xxhash.Sum64String(field))
	}
	return hash
}

// fieldsOf cuts a word at its brackets, commas and slashes. What is left of a time or an id is in one piece.
func fieldsOf(word string) iter.Seq[string] {
	return strings.FieldsFuncSeq(word, func(c rune) bool { return strings.ContainsRune("()[]{}<>,;=/", c) })
}

func hasDigit(field string) bool { return strings.ContainsAny(field, "0123456789") }

// minRandomID is the length from which a word with digits in it is taken for a generated id.
const minRandomID = 16

func isRandomID(field string) bool { return len(field) >= minRandomID && looksLikeID(field) }

// isClock knows a duration, a date, a time of day, and a count of seconds since 1970.
func isClock(field string) bool {
	const epochDigits, dateDigits = 10, 6
	field = strings.Trim(field, ".:")
	number, digits := strings.TrimRight(field, "µmnsu"), countDigits(field)
	isDuration := number != field && digits > 0 && strings.Trim(number, "0123456789.m") == "" // 12ms, 1.5s, 2m3s
	isDate := digits >= dateDigits && strings.Count(field, "-")+strings.Count(field, ":") >= 2
	return isDuration || (isDate || digits >= epochDigits) && strings.Trim(field, "0123456789-:.+TZ") == ""
}

func countDigits(word string) (digits int) {
	for _, c := range []byte(word) {
		if '0' <= c && c <= '9' {
			digits++
		}
	}
	return digits
}
