// Package overlap says which of a run's tool calls could have run together. A timeline goes in,
// and groups of calls come out.
//
// Two calls are independent if the later one needed none of the earlier one's result, and neither
// may change what the other reads. Tools that one reply asked for meet the first condition by
// themselves. For those of different replies, the transport has decided it as the bytes passed.
// The second is met only by tools that are known to read: see [EffectOf].
package overlap
