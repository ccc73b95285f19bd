// Package demo has the three experiments of "stagebar demo": the work that each
// measures, and the lines that it adds to the page.
package demo
