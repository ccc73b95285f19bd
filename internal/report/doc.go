// Package report lays a run out for people and programs. A [result.Run] goes in,
// and text, CSV or JSON comes out. It computes no figures.
//
// [Describe] puts a run into words and tables, a file for each section. The text
// report and the HTML page both show that one [Document], so they cannot disagree.
package report
