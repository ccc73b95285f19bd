// Package runfile writes a run folder: it claims it, moves the run before to
// earlier/, appends the trace and replaces the derived files.
package runfile
