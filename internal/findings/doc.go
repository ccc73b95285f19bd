// Package findings reads a timeline for what to try next. Wrong advice is worse
// than none, so each finding asks for clear evidence and is otherwise silent.
package findings
