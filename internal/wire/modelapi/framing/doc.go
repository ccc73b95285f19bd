// Package framing cuts a body or a socket into whole events, whatever they say.
//
// Bytes are pushed in as they pass, in pieces of any size. [Text] gives the
// events of server-sent events and of JSON, [Binary] those of AWS's event stream,
// and [Socket] the messages of a WebSocket. A [Decoder] before them undoes a
// content encoding. Each holds one event at a time, of a limited size.
package framing
