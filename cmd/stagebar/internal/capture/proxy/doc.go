// Package proxy stands between a command and one of its servers, so that the calls
// can be timed. Requests come in on loopback and go out through a transport that the
// caller supplies, which does the measuring.
//
// Neither end should be able to tell that it is there. The relaying is that of
// [net/http/httputil.ReverseProxy]; the code here undoes what that would add or
// lose, and keeps the client's connection usable after an early reply.
package proxy
