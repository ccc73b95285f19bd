package otelocc

import (
	"io"
	"net/http"
	"regexp"
	"slices"
)

// An MCP server may put a request of its own into a reply, and keep that reply open until a
// later request of the client's answers it. Those requests are then nested in the first one.

// serverMethods are the requests that the protocol lets a server make.
var serverMethods = regexp.MustCompile(
	`"method"\s*:\s*"(sampling\\?/createMessage|elicitation\\?/create|roots\\?/list|ping)"`)

// longestMethod is room for the longest match of serverMethods, which two reads may cut in two.
const longestMethod = 64

func isMCP(req *http.Request) bool {
	return req.Header.Get("Mcp-Session-Id") != "" || req.Header.Get("Mcp-Protocol-Version") != ""
}

// questionBody is an MCP server's reply. It closes asked once the server has made a request in it.
type questionBody struct {
	io.ReadCloser
	asked chan struct{}
	tail  []byte
	found bool
}

func (b *questionBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.found {
		return n, err
	}
	b.tail = append(b.tail, p[:n]...)
	if b.found = serverMethods.Match(b.tail); b.found {
		close(b.asked)
	}
	b.tail = slices.Delete(b.tail, 0, max(len(b.tail)-longestMethod, 0))
	return n, err
}
