// Package analysis is the one model of a measured run, which every file, report
// and picture is drawn from.
package analysis
