// Package proxy stands between a command and one of its servers, so that the calls
// can be timed. Requests come in on loopback and go out through a transport that the
// caller supplies, which does the measuring.
//
// There are two ways in. A [Route] is a base URL of ours, which the command is given in place of its
// server's. A [Gate] is named in HTTPS_PROXY, so the command keeps its own URLs: a [Reader] ends the TLS
// of the connections to a model's host, and all others are [Tunnels].
//
// Neither end should be able to tell that it is there. The relaying is that of
// [net/http/httputil.ReverseProxy]; the code here undoes what that would add or
// lose, and keeps the client's connection usable after an early reply.
package proxy
