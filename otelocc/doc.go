// Package otelocc times an agent's calls and counts how many are in flight.
//
// [NewTransport] records each HTTP request as a "wire" span, from the client's
// queue to the last byte of the body, with its phases and, for a model, its
// first token and usage. [Start] records a tool call. Both move the
// stagebar.occupancy counter, and both can wait on a [Limiter].
//
// No header value, query, userinfo, prompt, reply or error text is recorded.
// The package needs only the OpenTelemetry API.
package otelocc
