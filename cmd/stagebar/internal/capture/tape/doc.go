// Package tape keeps a model's replies with their timing, and serves them again, so that
// a real agent can do the same work twice.
//
// A [Recorder] and a [Player] each take the place of the proxy's transport, beneath the
// measuring. A tape holds replies, and of each request only where it stood: its route,
// its model and its place in the conversation.
//
//	request --> cue -----------------------------> tape --> the reply to the request that it repeats
//	reply   --> decompress --> blank the echoes -->
package tape
