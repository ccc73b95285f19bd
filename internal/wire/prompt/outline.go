package prompt

import (
	"slices"

	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/wire/modelapi"
)

// Outline places a request in its conversation from a few items, without
// weighing it. That is enough to pair tools that have no ids with their results.
type Outline struct {
	opener uint64 // the first message
	last   uint64 // the last item
	length int    // in items, without the tools and the system prompt

	// The latest results begin at resultsAt. beforeTurn is the item before the model's turn that
	// they answer, and so was the last item of the request that the model replied to:
	//
	//	opener ... beforeTurn | the model's turn | results ... last
	resultsAt  int
	beforeTurn uint64
}

// OutlineOf returns a request's outline, and its items from the latest results on.
func OutlineOf(q *modelapi.Request) (o Outline, latest []modelapi.Item) {
	head := slices.IndexFunc(q.Items, func(i modelapi.Item) bool { return !isHead(i.Part) })
	if head < 0 {
		return Outline{}, nil
	}
	history := q.Items[head:]
	for _, i := range history {
		if i.Message != history[0].Message {
			break
		}
		o.opener = mix(o.opener, hashOf(i))
	}
	o.length, o.last = len(history), hashOf(history[len(history)-1])

	at := len(history)
	goBack := func(while func(part string) bool) {
		for at > 0 && while(history[at-1].Part) {
			at--
		}
	}
	goBack(func(part string) bool { return part != work.PartToolResult })
	if at == 0 {
		return o, nil
	}
	goBack(func(part string) bool { return part != work.PartAssistant })
	o.resultsAt = at
	goBack(func(part string) bool { return part == work.PartAssistant })
	if at > 0 {
		o.beforeTurn = hashOf(history[at-1])
	}
	return o, history[o.resultsAt:]
}

func hashOf(i modelapi.Item) uint64 { return mix(0, digestOf(i.Body).hash) }

// AllSigns is the most that Follows returns.
const AllSigns = 3

// Follows says how likely it is that o's latest results answer the reply to an
// earlier request, from 0 for no sign of it up to AllSigns.
func (o Outline) Follows(earlier Outline) (signs int) {
	if o.beforeTurn == earlier.last {
		signs += 2
	}
	if o.opener == earlier.opener && o.resultsAt > earlier.length {
		signs++
	}
	return signs
}
