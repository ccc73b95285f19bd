package modelapi

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A tool that runs a sub-agent has the task as one of its arguments, and the sub-agent's first
// request has that text as a user's message, perhaps inside a template. So texts are compared by their lines.

// Lines are the hashes of a text's longest lines, the longest first. Their key dies with the process.
type Lines []uint64

var lineSeed = maphash.MakeSeed()

const (
	// shortestLine leaves out what any text may have, such as a bracket.
	shortestLine = 8
	// Only this much of the end of a text is looked at.
	maxText = 64 << 10
	// These many lines are kept of an argument, and of a block of a message.
	taskLines, messageLines = 16, 128
	// maxTasks is how many of a tool's arguments are kept.
	maxTasks = 32
)

func linesOf(text string, most int) Lines {
	var long []string
	for line := range strings.Lines(text[max(len(text)-maxText, 0):]) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine {
			long = append(long, line)
		}
	}
	slices.SortStableFunc(long, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	hashes := make(Lines, min(len(long), most))
	for i := range hashes {
		hashes[i] = maphash.String(lineSeed, long[i])
	}
	return hashes
}

// In returns how many of a task's lines a message has, or 0 if it lacks the longest.
func (task Lines) In(message Lines) (found int) {
	for i, line := range task {
		if slices.Contains(message, line) {
			found++
		} else if i == 0 {
			return 0
		}
	}
	return found
}

// Lines returns those of a block of text.
func (i *Item) Lines() Lines {
	return linesOf(gjson.ParseBytes(i.Body.Get("text").Or(i.Body).Raw()).Str, messageLines)
}

// Tasks returns the texts among the arguments of the call that a result answers, if the request has that call.
func (i *Item) Tasks() []Lines { return tasksOf(argumentsOf(gjson.ParseBytes(i.call.Raw()))) }

// taskDepth reaches the texts in a list of objects, as in {"tasks": [{"prompt": ...}]}.
const taskDepth = 3

func tasksOf(arguments gjson.Result) (tasks []Lines) {
	if strings.HasPrefix(arguments.Str, "{") { // OpenAI's are JSON in a string.
		arguments = gjson.Parse(arguments.Str)
	}
	var walk func(value gjson.Result, depth int)
	walk = func(value gjson.Result, depth int) {
		if lines := linesOf(value.Str, taskLines); len(lines) > 0 {
			tasks = append(tasks, lines)
		} else if value.Type == gjson.JSON && depth < taskDepth {
			value.ForEach(func(_, inner gjson.Result) bool {
				walk(inner, depth+1)
				return len(tasks) < maxTasks
			})
		}
	}
	walk(arguments, 0)
	return tasks
}
