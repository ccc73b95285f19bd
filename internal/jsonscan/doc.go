// Package jsonscan finds where JSON documents end in bytes that arrive in pieces.
//
// encoding/json can only pull from a reader, and parses all that it passes over.
// This is pushed to, keeps no bytes, and leaves validation to the parser that
// gets each document.
package jsonscan
