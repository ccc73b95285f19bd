// Package tree lists the files under a folder as git would, and says which rule
// left out each of the others.
package tree
