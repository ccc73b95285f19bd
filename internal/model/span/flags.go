package span

// Flags are facts about a span that take one bit.
type Flags uint64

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
	UsageUnasked   // its request did not ask for the tokens to be counted
	HoldsBackoff   // a failed attempt whose length takes in the sleep after it
	Retried        // a failed attempt that another followed; a repair sets it
	Pass           // it holds one pass of repeated work
	FirstPass      // it is the first of its run
	Logged         // it was read from an agent's log
	Interrupted    // a person stopped it, which is no failure

	// What a span is for.
	Prompted   // the agent's span around its answer to one prompt
	Served     // a service's span around one HTTP request
	Compaction // a model call that summarises the conversation
	Aside      // a model call that the agent makes for itself, as for a title, or the span around one
	Notified   // a model call that brings the news that background work has ended
	SubAgent   // a sub-agent's model call, or the span around its work
	Launches   // a tool call that leaves its work running in the background
	Polls      // it only waits for other work, and owns no time in which that work is seen
	ReadOnly   // a tool call that its author says changes nothing

	// What is known of a person's part in a tool call.
	Unasked       // the agent has recorded that nobody was asked
	MayHaveWaited // its time may include a person's approval
	Untimed       // it waited past its bound, and its own time is in that wait

	// A dialect sets these for the repairs, which can see the spans around it.

	ForeignHTTP     // another library's HTTP client span, which is no call
	EndsWithRequest // a model span that stays open while its sibling tools run
	HoldsTools      // a model span that stays open while its child tools run
	ToolsCore       // a tool's span that lies within any other span of the same call, though not below it
	FailsParent     // if it failed, so did the call above it
	Agent           // the span around an agent's or a sub-agent's whole loop
	TellsUsage      // no call, but it has the tokens of the call above it, whose reply had ended by its end
	NamesParent     // no call, but the tool call above it is a script that only calls this tool
	Answers         // no call, but the moment at which a person answered a request for approval
	MayAddUp        // the model calls below it may each have the usage so far

	// These come from stagebar run, which watches its command from outside.

	Command   // the root span around the command
	OneTurn   // a root span that stands for one turn of a command, cut out of its run
	Process   // a program that the command started, by the span's name
	Hook      // a process that the agent runs as a hook
	Sampled   // a process so short that others like it may have been missed
	Helper    // the whole life of a program that mostly idles, such as an MCP server
	Terminal  // a stretch in which the agent held its terminal, ready for a person's input
	Listening // the time in which the command was a service, ready for requests
	Folder    // a large folder of the working tree that is not ignored
	Stopped   // a stretch in which the command was stopped, or the machine slept
	Indirect  // a process that is a helper's work, which only fills in where the agent started none itself
	Ongoing   // a provisional observation of something that had not ended

	// A repair sets these.
	Unawaited // a process that the agent did not wait for, which owns nothing
	Watched   // a tool call whose processes were seen, and tell its time apart better than its Command
)

// Observation has the flags of spans that were noted beside the agent's work. They
// change no stage's time.
const Observation = Process | Helper | Terminal | Listening | Folder | Stopped

// Has reports whether the span has any of the flags.
func (s *Span) Has(flags Flags) bool { return s.Flags&flags != 0 }
