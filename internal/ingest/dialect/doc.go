// Package dialect reads what a span means. OTLP spans go in, and their compact
// records come out: the stage, whether the span is a call, and its figures.
//
// A dialect is the way in which one producer describes its work. One that differs
// from the GenAI conventions only in its names is a row of vocabularies. Any other
// is a function in a file of its own, and a row of dialects.
//
// A dialect judges one span by itself. What depends on the spans around it, such
// as which of several nested spans is the call, is left to the repairs.
package dialect
