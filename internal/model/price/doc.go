// Package price says what a model call costs at list prices. A [List] has the user's own
// prices, if any, over a built-in table that .ci/prices generates.
//
// An amount is a count of billionths of a US dollar, so that sums are exact. A price that is not
// known is never taken for zero, nor guessed from a model with a like name.
package price
