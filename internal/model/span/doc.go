// Package span is the compact record of a span.
//
// A dialect turns each OTLP span into a [Span], which keeps only what a figure can depend
// on. Records are never changed once they are read, since a live run is analysed again at
// every flush. What depends on a span's neighbours is worked out in analysis/tree and
// analysis/repair.
package span
