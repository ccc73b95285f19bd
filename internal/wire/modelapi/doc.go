// Package modelapi knows the formats of model providers. Each has a file, with
// its routes, its request and its reply, and a row in the table in provider.go.
//
// A request's path goes in, and its [Route] comes out. Its body goes in, and a
// [Request] comes out: the items of the prompt. A reply's bytes go into a [Reader]
// as they pass, and [Facts] come out: the usage, the tools that were asked for,
// and any error.
//
// Nothing here fails. On what it does not know, or past a limit, the figures are
// unknown.
package modelapi
