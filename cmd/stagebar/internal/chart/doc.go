// Package chart draws runs as PNG, SVG and an HTML page.
package chart
