package redact

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxIdentifier allows for the ARN of a model on Bedrock.
	maxIdentifier = 200
	// maxUnspaced is the most letters of a script that has no spaces, such as Chinese.
	// That is a title of two or three words.
	maxUnspaced = 6
)

var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao,
	unicode.Khmer, unicode.Myanmar, unicode.Tibetan,
}

var (
	// calls are the brackets that an identifier may have: "Agent.run()" and "main.(*Agent).Run".
	// Any others hold arguments.
	calls = regexp.MustCompile(`\(\)$|\.\(\*?\w+\)\.|^\([a-z-]+\)$`)
	// file matches the path of a file, which a package's or a method's path does not end like.
	file   = regexp.MustCompile(`/(?:.*\.[a-z]{1,4})?$|^\.`)
	script = regexp.MustCompile(`\.(?:sh|py|js|mjs|ts|rb|pl|exe)$`)
	email  = regexp.MustCompile(`@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}`)
	// longWord is long enough to be a key. A hash or an id in hex has one letter case.
	longWord = regexp.MustCompile(`[A-Za-z0-9]{32,}`)
)

// IsIdentifier reports whether text is one name as code spells it, and is no file, key or
// e-mail address.
func IsIdentifier(text string) bool {
	return hasIdentifierShape(text) && (!strings.ContainsAny(text, "/.") || !file.MatchString(text))
}

func hasIdentifierShape(text string) bool {
	return IsID(text) && !isAbsolute(text) && !hasRandomWord(text)
}

func hasRandomWord(text string) bool {
	return slices.ContainsFunc(longWord.FindAllString(text, -1), func(word string) bool {
		return word != strings.ToLower(word) && word != strings.ToUpper(word) && looksRandom(word)
	})
}

// IsID is like [IsIdentifier] for an id, which may well look random.
func IsID(text string) bool {
	if text == "" || len(text) > maxIdentifier || !utf8.ValidString(text) {
		return false
	}
	bare, ideographs := text, 0
	if strings.Contains(text, "(") {
		bare = calls.ReplaceAllString(text, "")
	}
	for _, c := range bare {
		switch {
		case c >= utf8.RuneSelf && unicode.In(c, unspaced...):
			ideographs++
		case !unicode.IsLetter(c) && !unicode.IsDigit(c) && !unicode.IsMark(c) && !strings.ContainsRune("_-.:/@+,#$<>[]", c):
			return false
		}
	}
	isEmail := strings.Contains(text, "@") && email.MatchString(text)
	return ideographs <= maxUnspaced && !isEmail && !strings.Contains(text, "://") && Credentials(text) == text
}

func isScript(word string) bool { return script.MatchString(word) }

// isAbsolute reports whether text is a path from the root, a home folder or a drive.
func isAbsolute(text string) bool {
	hasDrive := len(text) > 2 && text[1] == ':' && (text[2] == '\\' || text[2] == '/')
	return hasDrive || strings.HasPrefix(text, "/") || strings.HasPrefix(text, "~/") || strings.HasPrefix(text, `\\`)
}

// isPlainWord reports whether a word is only letters, with at most the first a capital.
func isPlainWord(word string) bool {
	for i, c := range word {
		if !unicode.IsLetter(c) || i > 0 && unicode.IsUpper(c) {
			return false
		}
	}
	return utf8.RuneCountInString(word) <= maxLetters && IsID(word)
}

// looksRandom tells "x7Kq2mZ9aB4c" from "AbstractChatCompletionRequestBuilder", whose
// capitals each begin a word.
func looksRandom(word string) bool {
	const randomChanges = 6
	changes := 0
	for i := 1; i < len(word); i++ {
		before, now := word[i-1], word[i]
		startsWord := isCapital(now) && i+2 < len(word) && isSmall(word[i+1]) && isSmall(word[i+2])
		if isDigit(before) != isDigit(now) || isSmall(before) && isCapital(now) && !startsWord {
			changes++
		}
	}
	return changes >= randomChanges
}
