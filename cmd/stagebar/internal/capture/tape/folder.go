package tape

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// workingFolders returns the two ways in which an agent may spell the working folder.
// The last is the real one.
func workingFolders() ([]string, error) {
	spelled, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	resolved, err := filepath.EvalSymlinks(spelled)
	return slices.Compact([]string{spelled, resolved}), err
}

// checkFolder refuses a tape whose tool calls would work on another tree than this one.
func checkFolder(recorded []string, replies []*reply) error {
	here, err := workingFolders()
	if err != nil || here[len(here)-1] == recorded[len(recorded)-1] {
		return err
	}
	for _, folder := range recorded {
		pattern := folderPattern(folder)
		if slices.ContainsFunc(replies, func(r *reply) bool { return mentions(r, pattern) }) {
			return fmt.Errorf("its replies name %s, where it was recorded, so the agent would work on that tree: "+
				"replay it there, or record it again here", folder)
		}
	}
	return nil
}

// folderPattern matches a folder's path, also as a tool call's arguments have it, which
// are JSON inside a string.
func folderPattern(folder string) *regexp.Regexp {
	var pattern strings.Builder
	for _, c := range folder {
		if c == '/' || c == '\\' {
			pattern.WriteString(`[\\/]+`)
			continue
		}
		fmt.Fprintf(&pattern, `(?:\\*%s|`, regexp.QuoteMeta(string(c)))
		for _, unit := range utf16.Encode([]rune{c}) {
			fmt.Fprintf(&pattern, `\\+u(?i:%04x)`, unit)
		}
		pattern.WriteString(")")
	}
	return regexp.MustCompile(pattern.String() + `(?:$|[^\w-])`) // /app is not in /application.
}

// mentions reports whether a reply matches pattern. A stream cuts a tool's arguments
// anywhere, so the pieces that come under the same key are joined.
func mentions(r *reply, pattern *regexp.Regexp) bool {
	body := joined(r.Chunks)
	if pattern.Match(body) {
		return true
	}
	pieces := map[string][]byte{}
	collectStrings(body, pieces)
	for _, text := range pieces {
		if pattern.Match(text) {
			return true
		}
	}
	return false
}

func collectStrings(body []byte, into map[string][]byte) {
	var walk func(key, value gjson.Result) bool
	walk = func(key, value gjson.Result) bool {
		switch {
		case value.Type == gjson.JSON:
			value.ForEach(walk)
		case key.Str == "bytes": // Bedrock wraps each of a model's events in base64.
			event, _ := base64.StdEncoding.DecodeString(value.Str)
			if utf8.Valid(event) {
				collectStrings(event, into)
			}
		default:
			into[key.Str] = append(into[key.Str], value.Str...)
		}
		return true
	}
	for _, document := range documents(body) {
		document.ForEach(walk)
	}
}
