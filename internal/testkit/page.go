package testkit

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"strings"
	"testing"
)

var packedData = regexp.MustCompile(`<script type="text/plain" id="[\w-]+">([^<]*)</script>`)

// PageData returns the JSON that is packed into an HTML page: its index, and then each chunk.
// A search of the page itself would miss what is in those.
func PageData(t testing.TB, page string) (all []string) {
	t.Helper()
	for _, match := range packedData.FindAllStringSubmatch(page, -1) {
		unzipper, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(match[1])))
		Must(t, err)
		data, err := io.ReadAll(unzipper)
		Must(t, err)
		all = append(all, string(data))
	}
	if len(all) == 0 {
		t.Fatal("the page has no data")
	}
	return all
}

// Unpacked returns a page, followed by all that is packed into it.
func Unpacked(t testing.TB, page string) string {
	t.Helper()
	return packedData.ReplaceAllString(page, "") + strings.Join(PageData(t, page), "")
}
