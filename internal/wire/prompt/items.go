package prompt

import (
	"cmp"
	"hash/maphash"
	"slices"
	"unique"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// item is what is kept of a tool's definition or of a block of a message.
type item struct {
	hash    uint64
	label   unique.Handle[label]
	bytes   int32
	message int32 // its message's place in the request, from 1; 0 outside the messages
}

// label is a row of prompt.csv.
type label struct{ part, tool string }

func (i item) part() string { return i.label.Value().part }
func (i item) tool() string { return i.label.Value().tool }

func (i item) isAssistant() bool { return i.part() == work.PartAssistant }

func itemsOf(q *modelapi.Request) []item {
	items := make([]item, len(q.Items))
	var recent [2]unique.Handle[label] // Calls and results take turns, so the label is often that of two items ago.
	for i, read := range q.Items {
		d := digestOf(read.Body)
		// The same words from another speaker are another item.
		hash := mix(maphash.String(seed, read.Part), d.hash)
		if row := (label{read.Part, read.Name}); i < len(recent) || recent[i%2].Value() != row {
			recent[i%2] = unique.Make(row)
		}
		items[i] = item{hash, recent[i%2], int32(d.bytes), int32(read.Message)}
	}
	return items
}

// layout is a prompt in the order in which a cache reads it.
type layout struct {
	items                  []item
	tools, system, history []item // the three sections of items
}

// layOut finds the three sections. Instructions and tools that come as the
// first messages, as OpenAI's do, count as system prompt and tools. Later ones
// are part of the history.
func layOut(items []item) layout {
	head := slices.IndexFunc(items, func(i item) bool { return !isHead(i.part()) })
	if head < 0 {
		head = len(items)
	}
	isSystem := func(i item) bool { return i.part() == work.PartSystem }
	toolsFirst := func(a, b item) int { return cmp.Compare(b.part(), a.part()) } // "tools" sorts after "system"
	slices.SortStableFunc(items[:head], toolsFirst)
	tools := slices.IndexFunc(items[:head], isSystem)
	if tools < 0 {
		tools = head
	}
	return layout{items, items[:tools], items[tools:head], items[head:]}
}

func isHead(part string) bool { return part == work.PartTools || part == work.PartSystem }

// after returns the whole prompt of a request that sends only what follows an
// earlier reply. The server keeps the messages and that reply, but not the tools
// and instructions that were outside the messages.
func after(earlier []item, replyBytes int, sent []item) []item {
	items := make([]item, 0, len(earlier)+1+len(sent))
	for len(sent) > 0 && sent[0].message == 0 {
		items, sent = append(items, sent[0]), sent[1:]
	}
	var last int32
	for _, kept := range earlier {
		if kept.message > 0 {
			items, last = append(items, kept), max(last, kept.message)
		}
	}
	if replyBytes > 0 && last > 0 {
		last++
		reply := item{label: unique.Make(label{part: work.PartAssistant}), bytes: int32(replyBytes), message: last}
		items = append(items, reply)
	}
	for _, added := range sent {
		added.message += last
		items = append(items, added)
	}
	return items
}

// messagesOf returns a hash for each message that is not the model's own. Those
// are left out because a server that holds the conversation never shows them.
func messagesOf(history []item) (messages []uint64) {
	var current int32 = -1
	for _, i := range history {
		if i.isAssistant() {
			continue
		}
		if i.message != current {
			messages, current = append(messages, 0), i.message
		}
		messages[len(messages)-1] = mix(messages[len(messages)-1], i.hash)
	}
	return messages
}

func bytesOf(items []item) (total int64) {
	for _, i := range items {
		total += int64(i.bytes)
	}
	return total
}

// A system prompt is also hashed in short chunks, which tell about where it changed.
const (
	chunkBytes = 128
	maxChunks  = 1024
)

type chunk struct{ offset, hash uint32 }

func chunksOf(q *modelapi.Request) (chunks []chunk) {
	offset := 0
	for _, read := range q.Items {
		if !isHead(read.Part) {
			break
		}
		if read.Part != work.PartSystem {
			continue
		}
		for piece := range slices.Chunk(read.Body.Get("text").Or(read.Body).Text(), chunkBytes) {
			if len(chunks) == maxChunks {
				return chunks
			}
			chunks = append(chunks, chunk{uint32(offset), uint32(maphash.Bytes(seed, piece))})
			offset += len(piece)
		}
	}
	if len(chunks) == 0 {
		return nil
	}
	return append(chunks, chunk{offset: uint32(offset)}) // the end, for text that is added there
}

// setting is what is kept of a parameter that is part of the cache's key.
type setting struct {
	name string
	hash uint64
}

func settingsOf(q *modelapi.Request) []setting {
	settings := make([]setting, len(q.Settings))
	for i, s := range q.Settings {
		settings[i] = setting{s.Name, mix(0, digestOf(s.Value).hash)}
	}
	return settings
}

// changedSetting returns the name of the first that differs, or nothing.
func changedSetting(old, now []setting) string {
	for i := range min(len(old), len(now)) {
		if old[i] != now[i] {
			return now[i].name
		}
	}
	return ""
}
