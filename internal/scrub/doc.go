// Package scrub takes prompts, replies and URL queries out of spans, since run
// folders get shared.
//
// Producers keep inventing attributes, so it goes by the words in a key and not
// by a list of keys. Numbers and booleans always stay.
package scrub
