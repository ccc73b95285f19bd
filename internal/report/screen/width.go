package screen

import "github.com/mattn/go-runewidth"

// cells measures text the same in every locale, so that report.txt is the same too.
var cells = &runewidth.Condition{StrictEmojiNeutral: true}

// Width returns how many columns text takes.
func Width(text string) int { return cells.StringWidth(text) }

// Clip cuts text to at most that many columns, and marks the cut.
func Clip(text string, width int) string { return cells.Truncate(text, width, "...") }

// PadRight adds spaces after text, up to that many columns.
func PadRight(text string, width int) string { return cells.FillRight(text, width) }

// PadLeft adds spaces before text, up to that many columns.
func PadLeft(text string, width int) string { return cells.FillLeft(text, width) }
