// Package otelocc times an agent's calls and counts how many are in flight.
//
// [NewTransport] records each HTTP request, and each response on a WebSocket, as a
// "wire" span: from the client's queue to the last byte, with its phases. Of a
// model call it also records the first token, the usage, what fills the prompt,
// and the tools that ran before the next call. [Start] records a tool call. Both
// move the stagebar.occupancy counter, and both can wait on a [Limiter].
//
// No header value, query, userinfo, prompt, reply or error text is recorded.
// Of OpenTelemetry the package needs only the API.
package otelocc
