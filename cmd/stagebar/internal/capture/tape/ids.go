package tape

import (
	"hash/crc32"
	"iter"
	"regexp"
	"strings"
	"sync"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/rewrite"
)

// A tool may hand the model an id that is new in every run, and the model then uses it:
//
//	result   {"wall_time":0.5,"session_id":24088}
//	reply    write_stdin({session_id: 24088})
//
// A recording notes where in which result each such id first stood. A replay reads what
// stands there now, and puts that into the reply. The tape gains no text by it: the id is
// in the reply anyway.

// usedID is an id in a reply that came from a tool.
type usedID struct {
	Value string `json:"value"`
	origin
}

// origin is the place of a word in a result.
type origin struct {
	resultAt
	spot
}

// resultAt is the number of a request, and an index in its results.
type resultAt struct {
	Request int `json:"request"`
	Result  int `json:"result"`
}

// spot is a place that stays when the text around it grows or its numbers change.
type spot struct {
	// After is a hash of the two words before it, too short to tell what they were.
	After uint16 `json:"after"`
	// Nth counts the earlier words that follow the same two.
	Nth int `json:"nth,omitempty"`
}

// word is a run of letters, digits, "_" and "-" in JSON.
type word struct {
	text  string
	at    int
	after [2]string // the words before it
	alone bool      // on its line
}

var (
	wordOrEscape = regexp.MustCompile(`\\+(?:u[[:xdigit:]]{4}|[nrt])|[\w-]+`)
	namesAnID    = regexp.MustCompile(`^(?i:id|pid|port)$|[_-](?i:id)$|[a-z](?:Id|ID)$`)
)

func wordsOf(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		var before [2]string
		for _, at := range wordOrEscape.FindAllStringIndex(text, -1) {
			if text[at[0]] == '\\' {
				continue
			}
			left, right := text[:at[0]], strings.TrimLeft(text[at[1]:], `\`)
			startsLine := strings.HasSuffix(left, `"`) || strings.HasSuffix(left, `\n`)
			endsLine := strings.HasPrefix(right, `"`) || strings.HasPrefix(right, "n")
			w := word{text[at[0]:at[1]], at[0], before, startsLine && endsLine}
			if !yield(w) {
				return
			}
			before = [2]string{before[1], w.text}
		}
	}
}

// spotsOf yields each word with its spot.
func spotsOf(text string) iter.Seq2[spot, word] {
	return func(yield func(spot, word) bool) {
		counts := map[uint16]int{}
		for w := range wordsOf(text) {
			before := w.after
			for i, text := range before {
				if hasDigit(text) {
					before[i] = "#"
				}
			}
			after := uint16(crc32.ChecksumIEEE([]byte(before[0] + " " + before[1])))
			if !yield(spot{after, counts[after]}, w) {
				return
			}
			counts[after]++
		}
	}
}

const (
	// An id that is shorter than this needs its label wherever it stands, or any count could pass for it.
	shortestBareID = 4
	// A word of letters and digits is an id from this length on, as a short commit hash is.
	shortestMixedID = 6
	longestID       = 255
)

func isNumber(text string) bool { return countDigits(text) == len(text) }

func (w word) isLabelled() bool { return namesAnID.MatchString(w.after[1]) }

// isID reports whether a program may have made the word up. A round number is more likely a limit.
func (w word) isID() bool {
	switch size := len(w.text); {
	case size > longestID:
		return false
	case w.isLabelled():
		return hasDigit(w.text) || size >= shortestMixedID
	case isNumber(w.text):
		return (size >= idDigits || w.alone && size >= shortestBareID) && !strings.HasSuffix(w.text, "000")
	default:
		// mktemp's names may have no digit.
		return size >= shortestMixedID && (hasDigit(w.text) && !isClock(w.text) || w.after[1] == "tmp")
	}
}

func (w word) mayUseID() bool { return len(w.text) >= shortestBareID || w.isLabelled() }

// ledger knows where each id of a recording first appeared.
type ledger struct {
	mu      sync.Mutex
	origins map[string]origin // the zero origin is the model itself
}

// hear notes the ids in the results of a request.
func (l *ledger) hear(request int, results []liveResult) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, r := range results {
		for at, w := range spotsOf(r.text) {
			if _, known := l.origins[w.text]; !known && w.isID() {
				l.origins[strings.Clone(w.text)] = origin{resultAt{request, i}, at}
			}
		}
	}
}

// usedIn returns the ids in a reply that came from tools.
func (l *ledger) usedIn(r *reply) (used []usedID) {
	passages, listed := r.passages(), map[string]bool{}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range passages {
		for w := range wordsOf(string(p.text)) {
			from, known := l.origins[w.text]
			switch {
			case !known && w.isID():
				l.origins[strings.Clone(w.text)] = origin{}
			case from.Request > 0 && w.mayUseID() && !listed[w.text]:
				used, listed[w.text] = append(used, usedID{w.text, from}), true
			}
		}
	}
	return used
}

// newIDs has this pass's ids, by the recorded ones.
type newIDs map[string]string

// learn reads what stands in a live result where the recorded one had these ids. An id that
// is still there has not changed, as when a search lists the same files in another order.
func (ids newIDs) learn(wanted []usedID, text string) {
	if len(wanted) == 0 {
		return
	}
	bySpot, present := map[spot]word{}, map[string]bool{}
	for at, w := range spotsOf(text) {
		bySpot[at], present[w.text] = w, present[w.text] || w.mayUseID()
	}
	for _, old := range wanted {
		if w, found := bySpot[old.spot]; found && !present[old.Value] && w.isOfKind(old.Value) {
			ids[old.Value] = w.text
		}
	}
}

// isOfKind reports whether what made the old id could have made this word.
func (w word) isOfKind(old string) bool {
	bothLong := min(len(old), len(w.text)) >= minRandomID && hasDigit(w.text)
	return w.isLabelled() || isNumber(old) && isNumber(w.text) || len(old) == len(w.text) || bothLong
}

// putInto returns the reply with this pass's ids.
func (ids newIDs) putInto(r *reply) *reply {
	changed := newIDs{}
	for _, old := range r.Uses {
		if id, found := ids[old.Value]; found {
			changed[old.Value] = id
		}
	}
	if len(changed) == 0 {
		return r
	}
	return r.rewritten(func(p *passage) (edits []rewrite.Edit) {
		for w := range wordsOf(string(p.text)) {
			if id, found := changed[w.text]; found && w.mayUseID() {
				edits = append(edits, rewrite.Edit{Start: w.at, End: w.at + len(w.text), With: id})
			}
		}
		return edits
	})
}
