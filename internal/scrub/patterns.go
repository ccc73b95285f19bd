package scrub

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
	newRule(`(?i)((?:`+secretName+`|key|auth|jwt) *= *)`+secretValue, "${1}"+redacted, "="),
	newRule(`(?i)(`+secretName+`(?:["']: *|: +))`+secretValue, "${1}"+redacted, ": ", `":`, `':`),
	newRule(`(?i)(--[\w-]*(?:`+secretName+`|key) +|\bbearer +)`+secretValue, "${1}"+redacted, "--", "earer ", "EARER "),
	// x-api-key:x and password:hunter2, but not a route called "password:reset".
	newRule(`(?i)(api[_-]?key:)[^\s:]\S*`, "${1}"+redacted, "ey:", "EY:"),
	newRule(`((?i:password):)[a-z]*[^\sa-z:._-]\S*`, "${1}"+redacted, "word:", "WORD:"),
	// curl -u user:x, mysql -px, and HTTP's Basic scheme.
	newRule(`( (?:-u|--user) +[^\s:]*:)\S+`, "${1}"+redacted, " -u ", " --user "),
	newRule(`(\bmysql\w* (?:\S+ )*?-p)\S+`, "${1}"+redacted, "mysql"),
	newRule(`\bBasic [\w+/]+[A-Z0-9][\w+/]+[A-Z0-9][\w+/]{4,}=*`, "Basic "+redacted, "Basic "),
	// Keys that tell who issued them.
	newRule(`\bsk-(?:[\w-]{16,}|[\w-]*[A-Z0-9][\w-]{4,})`, redacted, "sk-"),
	newRule(`\b(?:[sr]k_live|[sr]k_test|gh[pousr]|github_pat)_\w{6,}`, redacted, "k_live_", "k_test_", "gh", "github_pat_"),
	newRule(`\b(?:glpat-|xox[abprs]-|AIza|ya29\.)[\w.-]{8,}`, redacted, "glpat-", "xox", "AIza", "ya29."),
	newRule(`\b(?:hf_|gsk_|npm_|xai-|pplx-)[A-Za-z0-9]{20,}`, redacted, "hf_", "gsk_", "npm_", "xai-", "pplx-"),
	newRule(`\bA[KS]IA[A-Z0-9]{12,}`, redacted, "AKIA", "ASIA"),
	newRule(`\beyJ[\w-]{8,}\.[\w.-]+`, redacted, "eyJ"), // a JSON Web Token
	newRule(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*`, redacted, "-----BEGIN "),
}

var privateRules = []rule{
	// The query of a bare path.
	newRule(`(?s)((?:^|\s)/[^\s?#]*)[?#].+`, "$1", "?", "#"),
	// An e-mail address.
	newRule(`[\w.%+-]+@[A-Za-z][\w-]*(?:\.[\w-]+)*\.[A-Za-z]{2,}\b`, redacted, "@"),
	// A file in someone's home. Other paths cannot be told from a server's routes.
	newRule(`(^|[\s:=("']|file://)(?:/home/|/Users/|/root/|~/|[A-Za-z]:\\)\S+`, "${1}"+redacted,
		"/home/", "/Users/", "/root/", "~/", `:\`),
}
