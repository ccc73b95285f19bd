// Package scrub is the one step that cleans spans as they come in, and the one that
// decides what goes out. OTLP goes in, and is changed in place.
//
// [Traces] keeps only what is known to be safe: numbers, booleans, and the text under a
// list of keys (keys.go). Even that text must have the shape that its key promises, which
// package redact judges. It runs before any figure is read, so no view can show what
// was taken out.
//
// [Outgoing] also takes out what a run may hold, but never leaves the machine.
package scrub
