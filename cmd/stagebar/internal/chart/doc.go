// Package chart draws runs: as PNG or SVG with [Plot], and as one offline page with
// [HTML]. The page's words and tables are the text report's own, from package
// render. Its template, style and scripts are in the folder page.
package chart
