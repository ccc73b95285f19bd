package prompt

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"

	"github.com/stagebar/stagebar/internal/wire/jsonscan"
)

// The random key, which lives and dies with the process.
var (
	seed       = maphash.MakeSeed()
	mixA, mixB = rand.Uint64(), rand.Uint64()
)

// digest stands for a value's meaning. Two values have the same one if they
// differ only in spacing, the order of keys, empty members, cache markers, or a
// string against one block of text.
type digest struct {
	hash   uint64
	bytes  int  // of compact JSON, without what makes no difference
	isText bool // it was a block of text, and is digested as its string
}

// mix joins two hashes under the random key, by folding their product. Every hash
// that is kept has been through it.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^mixA, b^mixB)
	return high ^ low
}

func digestOf(v jsonscan.Value) digest {
	switch {
	case v.IsObject():
		return digestObject(v)
	case v.IsArray():
		return digestArray(v)
	}
	raw := v.Raw()
	return digest{hash: xxhash.Sum64(raw), bytes: len(raw)}
}

func digestArray(array jsonscan.Value) digest {
	all, count := digest{bytes: len("[")}, 0
	var last digest
	for element := range array.Each() {
		last = digestOf(element)
		all.hash, all.bytes = mix(all.hash, last.hash), all.bytes+last.bytes+len(",")
		count++
	}
	if count == 1 && last.isText {
		return last
	}
	return all
}

func digestObject(object jsonscan.Value) digest {
	all := digest{bytes: len("{")}
	var text digest
	var hasText, hasMore bool
	for key, value := range object.Members() {
		name := key.Text()
		if isNotRead(name) || !value.Exists() || string(value.Raw()) == "[]" {
			continue
		}
		member := digestOf(value)
		// A sum, so that the order makes no difference.
		all.hash += mix(xxhash.Sum64(name), member.hash)
		all.bytes += len(name) + len(`"":,`) + member.bytes
		switch {
		case string(name) == "text" && value.IsString():
			text, hasText = member, true
		case string(name) == "type" && (value.Is("text") || value.Is("input_text") || value.Is("output_text")):
		default:
			hasMore = true
		}
	}
	if hasText && !hasMore {
		text.isText = true
		return text
	}
	return all
}

// isNotRead reports whether a key is for the server and not for the model.
// Agents move or drop these from one request to the next.
func isNotRead(key []byte) bool {
	switch string(key) {
	case "cache_control", "prompt_cache_breakpoint", "thoughtSignature", "internal_chat_message_metadata_passthrough":
		return true
	}
	return false
}
