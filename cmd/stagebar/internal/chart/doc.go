// Package chart draws runs: as PNG or SVG with [Plot], and as one offline page with [HTML].
//
// The page's words and tables are the text report's own, from package document. Package pagedata
// works out what its script draws, and package outline the rows of a turn. The folder page has its
// templates, style and script, and the chart library uPlot as it was published.
package chart
