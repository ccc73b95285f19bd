// Package input loads whatever a command is given as one run. The names of run
// folders, files, agents' logs and Jaeger URLs go in, with the user's choice of spans,
// and the analysed run comes out.
//
// The content of a file tells its format, and a package below reads each kind.
// All but a bare table becomes OTLP, which is cleaned here, once, on its way in.
package input
