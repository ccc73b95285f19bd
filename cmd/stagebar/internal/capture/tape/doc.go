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
//
// A replay does the recorded work, or fails:
//
//	moving, movelive, passages    paths in replies follow the agent to a copy or a clone
//	ids                           so do the ids that tools make anew in each run
//	results, samework             tools must end as they did, and programs finish that did
package tape
