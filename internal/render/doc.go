// Package render writes a run as text, CSV and JSON. It lays figures out, and
// computes none.
package render
