package repair

// Repairs lets the tests look at the tree after each.
var Repairs = repairs
