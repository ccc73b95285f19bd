package scrub

import (
	"slices"
	"strings"
)

// holding is the sort of thing that an attribute holds.
type holding uint8

const (
	anything   holding = iota // the key does not say, so the text is judged strictly
	ours                      // stagebar wrote it, or the user did for stagebar
	label                     // the name, id or type of something
	content                   // a prompt, a reply, a path or a person's data
	credential                // a key or a password
)

// meaning is what a key says about its value.
type meaning struct {
	holds    holding
	measures bool // it names a count or a time
}

type wordSet map[string]bool

func set(words string) wordSet {
	s := wordSet{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

// has reports whether the word is in the set, as it is or in the singular.
func (s wordSet) has(word string) bool {
	return s[word] || s[strings.TrimSuffix(word, "s")]
}

func (s wordSet) hasAny(words []string) bool { return slices.ContainsFunc(words, s.has) }

var (
	credentialWords = set(`password passwd pwd passphrase pin secret key apikey auth authorization bearer jwt
		cookie credential signature dsn pat otp accesstoken sessionid`)
	// Beneath these, any name can follow: "http.request.header.x-request-id" is no label.
	openWords = set(`header param parameter arg argument query queries env variable baggage`)
	// These are private even as a name: "user.name", "file_name".
	personalWords = set(`user username enduser email mail phone path filepath file filename dir directory folder cwd`)

	contentWords = set(`prompt completion message msg content input output result reply replies answer question
		text instruction statement body document command cmd definition choice reasoning thinking thought
		template metadata description stacktrace payload context snippet chunk diff patch stdout stderr
		history transcript schema`)
	// These mean content only at the end: "gen_ai.response.model" is no reply.
	lastContentWords = set(`request response error token tool call object value data event fragment system raw json
		task agents goal backstory title summary`)
	// At the end, these say that a key is only about content: "tool_call.id".
	labelWords = set(`id type subtype kind name model provider reason status level effort version mode time timestamp`)

	measureWords = set(`tokens count usage length size bytes ms duration latency time code attempt cost`)

	// These keys only look as if they held content.
	conventional = set(`gen_ai.system db.system rpc.system messaging.system llm.system
		url.path api.path user_agent.original session.id`)
	// These hold a credential, though no single word of theirs says so.
	credentialPairs = [][2]string{{"connection", "string"}, {"conn", "str"}, {"session", "id"}}
)

func meaningOf(key string) meaning {
	words := splitWords(key)
	m := meaning{measures: measureWords.hasAny(words)}
	switch {
	case strings.HasPrefix(key, "stagebar."):
		m.holds = ours
	case conventional[key] || len(words) == 0:
		m.holds = anything
	case credentialWords.hasAny(words) || hasCredentialPair(words):
		m.holds = credential
	case openWords.hasAny(words) || personalWords.hasAny(words):
		m.holds = content
	case labelWords.has(words[len(words)-1]):
		m.holds = label
	case contentWords.hasAny(words) || lastContentWords.has(words[len(words)-1]):
		m.holds = content
	}
	return m
}

func hasCredentialPair(words []string) bool {
	for i := 1; i < len(words); i++ {
		if slices.Contains(credentialPairs, [2]string{words[i-1], words[i]}) {
			return true
		}
	}
	return false
}

// splitWords returns a key's words in lower case. They end at all but a letter,
// and before a capital that follows a small letter: "ai.toolCall" has three.
func splitWords(key string) (words []string) {
	for _, run := range strings.FieldsFunc(key, func(c rune) bool { return classOf(c) != small && classOf(c) != capital }) {
		start := 0
		for i := 1; i < len(run); i++ {
			if classOf(rune(run[i-1])) == small && classOf(rune(run[i])) == capital {
				words = append(words, strings.ToLower(run[start:i]))
				start = i
			}
		}
		words = append(words, strings.ToLower(run[start:]))
	}
	return words
}

// class is a sort of ASCII character.
type class uint8

const (
	punctuation class = iota
	small
	capital
	digit
)

func classOf(c rune) class {
	switch {
	case 'a' <= c && c <= 'z':
		return small
	case 'A' <= c && c <= 'Z':
		return capital
	case '0' <= c && c <= '9':
		return digit
	default:
		return punctuation
	}
}
