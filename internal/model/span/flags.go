package span

// Flags are facts about a span that take one bit.
type Flags uint32

// How a span ended, and who timed it.
const (
	Failed Flags = 1 << iota
	Unfinished
	Measured       // otelocc timed it, so it beats other spans of the same call
	Proxied        // the proxy timed it, outside the agent's process
	Inferred       // a tool call that nobody timed: it lies between a reply and the request that answers it
	Streamed       // the reply was streamed
	NotStreamed    // it was not; with neither flag that is unknown
	Named          // the user gave this request its name
	Embeds         // a model call that generates nothing, and so asks for no tools
	OmitsReasoning // its output tokens leave the reasoning out
	HoldsBackoff   // a failed attempt whose length takes in the sleep after it
	Retried        // a failed attempt that another followed; a repair sets it
	Pass           // it holds one pass of repeated work

	// A dialect sets these for the repairs, which can see the spans around it.

	ForeignHTTP     // another library's HTTP client span, which is no call
	EndsWithRequest // a model span that stays open while its sibling tools run
	HoldsTools      // a model span that stays open while its child tools run
	FailsParent     // if it failed, so did the call above it
	Agent           // the span around an agent's or a sub-agent's whole loop
	TellsUsage      // no call, but it has the tokens of the call above it, whose reply had ended by its end

	// These come from stagebar run, which watches its command from outside.

	Command  // the root span around the command
	OneTurn  // a root span that stands for one turn of a command, cut out of its run
	Process  // a program that the command started, by the span's name
	Hook     // a process that the agent runs as a hook
	Sampled  // a process so short that others like it may have been missed
	Helper   // the whole life of a program that mostly idles, such as an MCP server
	Terminal // a stretch in which the agent held its terminal, ready for a person's input
	Folder   // a large folder of the working tree that is not ignored
)

// Observation has the flags of spans that were noted beside the agent's work. They
// change no stage's time.
const Observation = Process | Helper | Terminal | Folder

// Has reports whether the span has any of the flags.
func (s *Span) Has(flags Flags) bool { return s.Flags&flags != 0 }
