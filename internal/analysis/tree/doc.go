// Package tree lays the spans of a run out as a tree, in one slice.
//
// The nodes are in preorder, with siblings by start. So a parent comes before its
// children, and a subtree is a range:
//
//	index  node       Up  Last
//	0      turn        -  3
//	1        tool      0  2
//	2          model   1  2
//	3        model     0  3
package tree
