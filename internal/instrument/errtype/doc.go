// Package errtype names the kind of an error without using its text, which may
// hold a URL's query or a server's reply.
package errtype
