package maybe

import (
	"encoding/json"
	"math"
	"strconv"
)

// Int is a count of zero or more, or unknown. The zero value is unknown. It is
// one word, since a run keeps millions of them.
type Int struct{ plusOne int64 }

// Of returns n as a known count, unless it is negative.
func Of[N ~int | ~int32 | ~int64](n N) Int {
	if n < 0 {
		return Int{}
	}
	return Int{min(int64(n), math.MaxInt64-1) + 1}
}

// Known reports whether there is a count.
func (i Int) Known() bool { return i.plusOne > 0 }

// N returns the count, or 0 if it is unknown.
func (i Int) N() int64 { return max(i.plusOne-1, 0) }

// Or returns i if it is known, and otherwise other.
func (i Int) Or(other Int) Int {
	if i.Known() {
		return i
	}
	return other
}

// Plus adds up whichever of the two are known. A sum too large to hold stops at the largest.
func (i Int) Plus(other Int) Int {
	if !i.Known() {
		return other
	}
	return Of(i.N() + min(other.N(), math.MaxInt64-i.N()))
}

// Minus takes away other, if that is known. What would be less than nothing is unknown.
func (i Int) Minus(other Int) Int {
	if !i.Known() {
		return i
	}
	return Of(i.N() - other.N())
}

// String returns the digits, or nothing if the count is unknown.
func (i Int) String() string {
	if !i.Known() {
		return ""
	}
	return strconv.FormatInt(i.N(), 10)
}

// MarshalJSON writes an unknown count as null.
func (i Int) MarshalJSON() ([]byte, error) {
	if !i.Known() {
		return []byte("null"), nil
	}
	return []byte(i.String()), nil
}

// UnmarshalJSON reads null as unknown.
func (i *Int) UnmarshalJSON(data []byte) error {
	n := int64(-1)
	err := json.Unmarshal(data, &n)
	*i = Of(n)
	return err
}
