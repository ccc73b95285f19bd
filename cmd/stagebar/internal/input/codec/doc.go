// Package codec decodes the formats in which traces are saved or sent: OTLP as
// protobuf or JSON, Jaeger's and Tempo's JSON, and what the console exporters of
// Go and Python print. Bytes go in, and OTLP comes out.
//
// The content tells the format. Input past a limit of size, nesting or density
// is refused before it is decoded.
package codec
