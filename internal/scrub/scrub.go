package scrub

import (
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/internal/dialect"
)

func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

var (
	// A key with one of these anywhere holds content or a credential.
	contentWords = set(`prompt completion message content input output argument arg result reply answer question
		text instruction query statement body header document command cmd definition choice reasoning thinking
		thought template parameter param metadata description stacktrace payload context snippet chunk diff patch
		password secret apikey authorization cookie credential stdout stderr
		msg history transcript`)
	// These do so only at the end: "gen_ai.response.model" is no reply.
	lastWords = set(`request response error token key tool call object value data event fragment system raw json`)
	// These only look as if they did.
	conventional = set(`gen_ai.system db.system rpc.system messaging.system llm.system`)
	// And these at the end say that it is only about content.
	aboutWords = set(`id type name reason count length size version mode`)
)

// Traces changes traces in place.
func Traces(traces ptrace.Traces) {
	for _, resource := range traces.ResourceSpans().All() {
		attributes(resource.Resource().Attributes())
		for _, scope := range resource.ScopeSpans().All() {
			attributes(scope.Scope().Attributes())
		}
	}
	for span := range dialect.Spans(traces) {
		span.SetName(withoutQueries(span.Name()))
		attributes(span.Attributes())
		// An error's text can quote a URL or the server. Ours is just the error.type.
		if message := span.Status().Message(); message != "" {
			if errorType, ok := span.Attributes().Get("error.type"); !ok || errorType.Str() != message {
				span.Status().SetMessage("")
			}
		}
		for _, event := range span.Events().All() {
			event.SetName(withoutQueries(event.Name()))
			attributes(event.Attributes())
		}
		for _, link := range span.Links().All() {
			attributes(link.Attributes())
		}
	}
}

func attributes(attrs pcommon.Map) {
	attrs.RemoveIf(func(key string, value pcommon.Value) bool {
		switch value.Type() {
		case pcommon.ValueTypeInt, pcommon.ValueTypeDouble, pcommon.ValueTypeBool, pcommon.ValueTypeEmpty:
			return false
		default:
		}
		if !strings.HasPrefix(key, "stagebar.") && !dialect.Reads(key) && !conventional[key] && holdsContent(key) {
			return true
		}
		clean(value)
		return false
	})
}

func clean(value pcommon.Value) {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		value.SetStr(withoutQueries(value.Str()))
	case pcommon.ValueTypeMap:
		attributes(value.Map())
	case pcommon.ValueTypeSlice:
		for _, element := range value.Slice().All() {
			clean(element)
		}
	default:
	}
}

// holdsContent splits a key into words at punctuation and at capitals.
func holdsContent(key string) bool {
	found, word := false, ""
	for start, i := 0, 1; i <= len(key); i++ {
		if i < len(key) && isLetter(key[i]) && isLetter(key[i-1]) && (key[i] >= 'a' || key[i-1] < 'a') {
			continue
		}
		if isLetter(key[start]) {
			word = singular(strings.ToLower(key[start:i]))
			found = found || contentWords[word]
		}
		start = i
	}
	// A header or a parameter can have any name, "id" among them.
	about := aboutWords[word] && !strings.Contains(key, "header") && !strings.Contains(key, "param") &&
		!strings.Contains(key, "arg") && !strings.Contains(key, "query.")
	return found && !about || lastWords[word]
}

func singular(word string) string {
	if stem, ok := strings.CutSuffix(word, "ies"); ok && stem != "cook" {
		return stem + "y"
	}
	return strings.TrimSuffix(word, "s")
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

var (
	// A query that is not escaped can hold anything, so all that follows it goes too.
	query    = regexp.MustCompile(`(?s)((?:://|(?:^|\s)/)[^\s?#]*)[?#].+`)
	userinfo = regexp.MustCompile(`://[^\s/]*@`)
)

func withoutQueries(text string) string {
	if !strings.ContainsAny(text, "?#@") {
		return text
	}
	return userinfo.ReplaceAllString(query.ReplaceAllString(text, "$1"), "://")
}
