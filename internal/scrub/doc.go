// Package scrub takes keys, prompts and personal data out of spans. OTLP goes in
// and is changed in place, before any figure is read from it, so that no view
// can show what was taken out.
//
// An attribute is judged twice. Its key may say that it holds content or a
// credential, and then it is removed (keys.go). Producers keep inventing
// attributes, so that goes by the words in a key and not by a list of keys. What
// stays is judged by its text: URLs lose their passwords and queries, and what
// looks like a key or like prose is replaced (text.go, patterns.go).
//
// The package knows nothing of the dialects, so reading an attribute never exempts
// it. Counts, times, and the names of models, tools and processes stay because of
// what they are.
package scrub
