// Package advice reads a timeline for what to try next, and predicts what a
// change would buy. Wrong advice is worse than none, so each finding asks for
// clear evidence and is otherwise silent.
package advice
