// Package tape keeps a model's replies with their timing, and serves them again, so that
// a real agent can do the same work twice.
//
// A [Recording] and a [Player] each stand in for the proxy's transport, beneath the
// measuring. A tape holds replies, but no request: of that it keeps only a fingerprint,
// with its route, its model, its step in the conversation and hashes of its text.
//
//	record   request --> fingerprint -------------------------------+--> tape
//	         reply   --> decompress --> scrub keys and quotations --+
//
//	replay   request --> fingerprint --> match on the tape --> the reply, at its recorded pace
package tape
