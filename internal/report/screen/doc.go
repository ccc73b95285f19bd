// Package screen lays text out for a terminal, and knows nothing of runs. No line is
// wider than its [Page], and no control character gets out, in text or in JSON.
package screen
