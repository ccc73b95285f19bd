// Package patch reads unified diffs as models write them, places their hunks by
// content, and writes the result for all files or none.
//
// Its rule is that a refusal is better than a wrong file: where a line could be
// either part of a hunk or prose, it is part of the hunk, which must then match.
package patch
