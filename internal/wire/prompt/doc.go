// Package prompt weighs a model's requests, and finds what broke their cache.
//
// A [modelapi.Request] goes into a [History], which compares it with the earlier
// request that it continues. A [Weight] comes out: sizes, positions and tools'
// names. The History keeps no text, only hashes under a key that is random for
// each process, and no hash leaves it.
package prompt
