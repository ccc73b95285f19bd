// Package jsonscan follows the brackets and strings of JSON, and decodes nothing.
//
// [Scanner] and [Field] are pushed to in pieces and keep no bytes, where
// encoding/json can only pull. [Index] finds every value of a whole document in
// one pass, where gjson reads a value again for each level above it, which is
// too slow for a prompt. None of them validates: a document that a server would
// refuse may pass.
package jsonscan
