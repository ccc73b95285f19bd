// Package document puts an analysed run into words and tables, with a file for each
// section. It chooses what is worth saying, and works out the shares, sums and medians
// that its sentences need. The text report and the HTML page both show the one
// [Document], so they cannot disagree.
package document
