// Package report writes a run, or the predictions for one, as text. Package document
// has the words, and package screen lays them out. This one draws the bars and the
// graph, lists the slowest calls, and chooses how much of each list fits two screens.
package report
