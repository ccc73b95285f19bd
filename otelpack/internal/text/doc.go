// Package text streams files as valid UTF-8, and tells which hold no text or
// usually hold secrets.
package text
