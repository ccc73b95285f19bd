// Package work is the vocabulary in which an agent's work is described everywhere: its
// stages, the kinds and phases of its calls, the parts of a prompt, and the figures of a call.
package work
