// Package call is the life of one call to a server, with no HTTP in it.
//
// What carries the call reports its phases, and shows it the bytes of the
// request and the reply. A "wire" span and metrics come out, and a span for each
// tool that ran between two calls. An HTTP exchange carries one [Call], and a
// [Socket] carries many.
package call
