// Package pagedata works out all that the page's script draws. An analysed run goes in. Out come an
// [Index], with the figures of every turn, and chunks with the rows and the reports of turns and sessions,
// which the script unpacks only when they are opened. Both stay within [Limits], and say what they leave out.
//
// Times are in nanoseconds, and money is as package price counts it. The file page/types.d.ts has the same
// types for the script.
package pagedata
