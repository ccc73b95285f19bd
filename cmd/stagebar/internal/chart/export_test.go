package chart

// WritePage lets a test reach the limits of a page with a small run.
var WritePage = writePage
