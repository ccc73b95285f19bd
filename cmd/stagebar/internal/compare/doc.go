// Package compare says what changed between two runs, and whether it is more
// than noise.
package compare
