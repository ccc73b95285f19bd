// Package span is the compact record of a span, and the tree that records form.
//
// A dialect turns each OTLP span into a [Span], which keeps only what a figure
// can depend on. [Arrange] puts a run's records into a tree of [Node]s, which
// the repairs amend and the timeline adds up.
package span
