package redact

import "strings"

// Path returns a URL's path with [Mark] for each segment that is not made of words.
// Gateways, Telegram and Slack's webhooks put the key there.
//
//	/v1beta/models/gemini-2.5-pro:streamGenerateContent   stays
//	/gw/x7Kq2mZ9aB4c/v1/messages                          /gw/REDACTED/v1/messages
func Path(path string) string {
	clean := true
	for segment := range strings.SplitSeq(path, "/") {
		clean = clean && isWorded(segment)
	}
	if clean { // as nearly always, and on every call of the agent's
		return path
	}
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		if !isWorded(segment) {
			segments[i] = Mark
		}
	}
	return strings.Join(segments, "/")
}

const (
	// A code is a version or a size, such as v1, 4o or A22B. A key can be cut into such
	// pieces too, but into more of them.
	maxCodeLength = 4
	maxCodes      = 4
	// maxDigits allows for the date in a model's name.
	maxDigits = 8
	// maxLetters allows for "subscriptions" and "functionalities".
	maxLetters = 15
)

// isWorded reports whether a segment is words, numbers and a few codes, joined by punctuation.
func isWorded(segment string) bool {
	codes, digits := 0, 0
	for piece := range strings.FieldsFuncSeq(segment, isJoiner) {
		switch {
		case isCamelCase(piece), isVersion(piece), piece == Mark:
		case isDigits(piece):
			digits += len(piece)
		case len(piece) <= maxCodeLength && skip(piece, isAlphanumeric) == "":
			codes++
		default:
			return false
		}
	}
	// Beside its date, a model's name has the digits of its version.
	return codes < maxCodes && digits <= maxDigits+maxCodeLength && !hasIssuersPrefix(segment)
}

func isJoiner(c rune) bool { return strings.ContainsRune("-_.:@{}[]<>*", c) }

// hasIssuersPrefix knows a key that happens to be made of words, such as LiteLLM's "sk-1234".
func hasIssuersPrefix(segment string) bool {
	return strings.HasPrefix(segment, "sk-") || strings.HasPrefix(segment, "sk_")
}

// isCamelCase matches "messages", "Llama" and "streamGenerateContent". Each word has two
// small letters or more, which random letters do not keep up for long.
func isCamelCase(piece string) bool {
	for piece != "" {
		if isCapital(piece[0]) {
			piece = piece[1:]
		}
		rest := skip(piece, isSmall)
		if letters := len(piece) - len(rest); letters < 2 || letters > maxLetters {
			return false
		}
		piece = rest
	}
	return true
}

// isVersion matches a word with a short number in it: "v1beta", "v1beta1", "llama3" and "central1".
func isVersion(piece string) bool {
	if len(piece) > 2 && piece[0] == 'v' && isDigit(piece[1]) {
		piece = piece[2:]
	}
	word := strings.TrimRight(piece, "0123456789")
	return word != "" && len(piece)-len(word) <= 1 && isCamelCase(word)
}

func isDigits(piece string) bool { return len(piece) <= maxDigits && skip(piece, isDigit) == "" }

// skip returns what follows the leading bytes of one sort.
func skip(text string, sort func(byte) bool) string {
	for text != "" && sort(text[0]) {
		text = text[1:]
	}
	return text
}

func isSmall(c byte) bool        { return 'a' <= c && c <= 'z' }
func isCapital(c byte) bool      { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isAlphanumeric(c byte) bool { return isSmall(c) || isCapital(c) || isDigit(c) }
