package redact

import (
	"regexp"
	"slices"
	"strings"
)

// rule replaces a pattern. Matching is slow, so it is tried only on a text that
// has one of the hints.
type rule struct {
	hints       []string
	pattern     *regexp.Regexp
	replacement string
}

func newRule(pattern, replacement string, hints ...string) rule {
	return rule{hints, regexp.MustCompile(pattern), replacement}
}

func apply(rules []rule, text string) string {
	for _, r := range rules {
		if slices.ContainsFunc(r.hints, func(hint string) bool { return strings.Contains(text, hint) }) {
			text = r.pattern.ReplaceAllString(text, r.replacement)
		}
	}
	return text
}

const (
	secretName  = `(?:password|passwd|pwd|secret|token|authorization|(?:api|access|private)[_-]?key)`
	secretValue = `(?:(?:bearer|basic) +)?(?:"[^"]*"|'[^']*'|\S+)`
)

var credentialRules = []rule{
	// postgres://user:pa#ss/word@host, where what follows the colon is no port.
	newRule(`://[^\s/:@?#\[]*:\d*[^\s\d/?#@][^\s@]*@`, "://@", "@"),
	// A query that is not escaped can hold anything, so all that follows it goes too.
	newRule(`(?s)(://[^\s?#]*)[?#].+`, "$1", "://"),
	newRule(`(?s)\?[\w.%\[\]-]+=.*`, "", "?"),
	// https://token@host
	newRule(`://[^\s/]*@`, "://", "@"),
	// user:password@host. The first branch keeps a version, as in vertex:claude@latest.
	newRule(`([\w.-]+:[^\s/@]+@(?:latest|default|next)\b)|[\w.-]+:[^\s/]+@([a-zA-Z\[]|\d+\.)`, "$1$2", "@"),
	// PGPASSWORD=x, "api_key": "x" and --token x. A bare colon would also match "token:refresh".
	newRule(`(?i)((?:`+secretName+`|key|auth|jwt) *= *)`+secretValue, "${1}"+Mark, "="),
	newRule(`(?i)((?:`+secretName+`|-key)(?:["']: *|: +))`+secretValue, "${1}"+Mark, ": ", `":`, `':`),
	newRule(`(?i)(--[\w-]*(?:`+secretName+`|key) +|\bbearer +)`+secretValue, "${1}"+Mark, "--", "earer ", "EARER "),
	// x-api-key:x and password:hunter2, but not a route called "password:reset".
	newRule(`(?i)(api[_-]?key:)[^\s:]\S*`, "${1}"+Mark, "ey:", "EY:"),
	newRule(`((?i:password):)[a-z]*[^\sa-z:._-]\S*`, "${1}"+Mark, "word:", "WORD:"),
	// curl -u user:x, mysql -px, and HTTP's Basic scheme.
	newRule(`( (?:-u|--user) +[^\s:]*:)\S+`, "${1}"+Mark, " -u ", " --user "),
	newRule(`(\bmysql\w* (?:\S+ )*?-p)\S+`, "${1}"+Mark, "mysql"),
	newRule(`\bBasic [\w+/]+[A-Z0-9][\w+/]+[A-Z0-9][\w+/]{4,}=*`, "Basic "+Mark, "Basic "),
	// Keys that tell who issued them.
	newRule(`\bsk-(?:[\w-]{16,}|[\w-]*[A-Z0-9][\w-]{4,})`, Mark, "sk-"),
	newRule(`\b(?:[sr]k_live|[sr]k_test|gh[pousr]|github_pat)_\w{6,}`, Mark, "k_live_", "k_test_", "gh", "github_pat_"),
	newRule(`\b(?:glpat-|xox[abprs]-|AIza|ya29\.)[\w.-]{8,}`, Mark, "glpat-", "xox", "AIza", "ya29."),
	newRule(`\b(?:hf_|gsk_|npm_|xai-|pplx-)[A-Za-z0-9]{20,}`, Mark, "hf_", "gsk_", "npm_", "xai-", "pplx-"),
	newRule(`\bA[KS]IA[A-Z0-9]{12,}`, Mark, "AKIA", "ASIA"),
	newRule(`\beyJ[\w-]{8,}\.[\w.-]+`, Mark, "eyJ"), // a JSON Web Token
	newRule(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*`, Mark, "-----BEGIN "),
}

var urlPath = regexp.MustCompile(`(://[^\s/]*)(/\S*)`)

// Credentials returns text without the keys, passwords and URL queries that it can
// recognise. It is for text that the user gave stagebar to record, and for messages.
// Text of unknown origin goes through [Name] instead.
func Credentials(text string) string {
	text = apply(credentialRules, text)
	if !strings.Contains(text, "://") {
		return text
	}
	return urlPath.ReplaceAllStringFunc(text, func(url string) string {
		parts := urlPath.FindStringSubmatch(url)
		return parts[1] + Path(parts[2])
	})
}

// minKnownKey is the length from which [Without] takes a word for a key. A shorter
// one, such as a team's name, would match by chance.
const minKnownKey = 6

// Without returns a server's message without the keys that were sent to it.
func Without(message string, keys ...string) string {
	for word := range strings.FieldsSeq(strings.Join(keys, " ")) {
		if len(word) >= minKnownKey {
			message = strings.ReplaceAll(message, word, Mark)
		}
	}
	return message
}

// secretKey matches a key whose last word names a credential: "api_key" and "authToken",
// but not "max_tokens" or "monkey".
var secretKey = regexp.MustCompile(`(?:^|[^A-Za-z])(?i:` + secretWords + `)[_.-]?\d*$|` +
	`[a-z](?:Key|Token|Secret|Password)\d*$|(?i:api[_-]?key|password|secret[_.-])`)

const secretWords = `(?:api|access|private)?(?:key|token)|secret|pass|passw(?:or)?d|passphrase|pwd|pin|otp|` +
	`pat|jwt|dsn|auth|authorization|bearer|cookie|credentials?|signature`

// NamesSecret reports whether the key of a setting or an attribute says that its value is a credential.
func NamesSecret(key string) bool { return secretKey.MatchString(key) }

// Setting returns the value of a variable of the experiment, as it may be recorded.
func Setting(key, value string) string {
	if NamesSecret(key) && !isSwitch(value) {
		return Mark
	}
	return Credentials(value)
}

// isSwitch tells "auth=off", which is an experiment, from "auth=hunter2".
func isSwitch(value string) bool {
	return slices.Contains([]string{"", "on", "off", "true", "false", "yes", "no", "none"}, strings.ToLower(value))
}
