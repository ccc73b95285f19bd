package findings

// row is all that is known of a finding apart from its rule's own file.
type row struct {
	id string // Users' scripts match it, so it never changes.
	// rule returns the zero Finding where it has no clear evidence.
	rule     func(subject) Finding
	explains explains

	// general marks a finding that says where the time went, and not why. Any
	// notable cause replaces it.
	general bool
	// aboutSpeed marks a finding on the server's speed, which a mock makes up.
	aboutSpeed bool
	// forAuthors marks a finding on the shape of the agent's loop, which the user of a coding agent cannot change.
	forAuthors bool
	// ofProject marks a finding whose cause lies in a project, and that is looked for in each.
	ofProject bool
	// fromRows marks a rule that needs only the stages' times, and no spans.
	fromRows bool
	// kept marks a finding that is still worth reading once another explains its time.
	// It then comes last.
	kept bool
}

// explains has the ids of the findings that one can be the cause of, each with
// what its rule must have seen for that to hold.
type explains map[string]condition

// A condition is something that a rule sees in some runs only. It is declared in
// the rule's file, and the rule adds it to Finding.meets.
type condition string

const always condition = ""

// table has a row for each finding. Of two with the same stake, the earlier comes first.
var table = []row{
	{id: "local-bound", rule: subject.localBound, general: true, fromRows: true},
	{id: "unclaimed", rule: subject.unclaimed, general: true},
	{id: "serial", rule: subject.serial, forAuthors: true,
		explains: explains{"wire-bound": ifOutweighsModel, "slow-tool": ifSlowestToolCanOverlap}},
	{id: "round-trips", rule: subject.roundTrips, explains: explains{"wire-bound": always}},
	{id: "overlap-pays", rule: subject.overlapPays, general: true, forAuthors: true},
	{id: "approvals", rule: subject.approvals},
	{id: "hooks", rule: subject.hooks, ofProject: true,
		explains: explains{"wire-bound": ifOutweighsModel}},
	{id: "compaction", rule: subject.compaction, ofProject: true},
	{id: "polling", rule: subject.polling, ofProject: true,
		explains: explains{"wire-bound": ifOutweighsModel}},
	{id: "slow-process", rule: subject.slowProcess, ofProject: true,
		explains: explains{"wire-bound": ifOutweighsModel, "local-bound": always}},
	{id: "slow-tool", rule: subject.slowTool, ofProject: true,
		explains: explains{"wire-bound": ifOutweighsModel, "local-bound": always}},
	{id: "start-up", rule: subject.startUp,
		explains: explains{"wire-bound": ifOutweighsModel}},
	{id: "retries", rule: subject.retries,
		explains: explains{"wire-bound": always}},
	{id: "errors-bloom", rule: subject.errorsBloom,
		explains: explains{"wire-bound": always, "overlap-pays": always, "retries": always}},
	// Time in a queue is no gain from overlap, and makes calls look slow or odd.
	{id: "queueing", rule: subject.queueing,
		explains: explains{
			"wire-bound": always, "overlap-pays": always, "outlier": always, "heavy-prompt": always,
			"slowing": ifSlotsFit,
		}},
	{id: "cache-miss", rule: subject.cacheMiss,
		explains: explains{"wire-bound": always, "slowing": always, "outlier": always, "heavy-prompt": always}},
	{id: "wire-bound", rule: subject.wireBound, general: true, aboutSpeed: true},
	{id: "stall", rule: subject.stall, aboutSpeed: true,
		explains: explains{"wire-bound": always, "heavy-prompt": always}},
	{id: "outlier", rule: subject.outlier, aboutSpeed: true,
		explains: explains{"wire-bound": always, "heavy-prompt": always}},
	{id: "slowing", rule: subject.slowing, aboutSpeed: true,
		explains: explains{"wire-bound": always, "outlier": always, "heavy-prompt": always}},
	{id: "reasoning", rule: subject.reasoning, aboutSpeed: true,
		explains: explains{"wire-bound": always, "stall": always, "heavy-prompt": always}},
	{id: "heavy-prompt", rule: subject.heavyPrompt, general: true, kept: true,
		explains: explains{"wire-bound": ifPromptDelaysFirstToken}},
}
