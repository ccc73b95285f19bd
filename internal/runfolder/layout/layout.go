// Package layout names the entries of a run folder. It imports nothing, so that a walk can
// pass over a run without linking the code that writes one.
package layout

// Format is the version of the run folder's layout.
const Format = 1

// The entries of a run folder.
const (
	FileTrace     = "trace.jsonl"
	FileGraph     = "pack_graph.csv"
	FileOccupancy = "occupancy.csv"
	FileCalls     = "calls.csv"
	FileFiles     = "files.csv"
	FilePasses    = "passes.csv"
	FileOwners    = "owners.csv"
	FileTurns     = "turns.csv"
	FileSessions  = "sessions.csv"
	FilePrompt    = "prompt.csv"
	FileReport    = "report.txt"
	FileSummary   = "summary.json"
	FileLock      = ".stagebar.lock"
	FileChecksum  = ".stagebar.sum"  // of the report, to know it for ours
	FileUnwritten = ".stagebar.lost" // how many spans are missing from the trace
	FileIgnore    = ".gitignore"
	DraftPrefix   = ".stagebar-draft-" // before the name of a file that is being written
	DirEarlier    = "earlier"
)

// RunFiles lists the files that make up one run, in the order in which they
// move to earlier/. The trace is last, since it vouches for the others.
var RunFiles = []string{
	FileGraph, FileOccupancy, FileCalls, FileFiles, FilePasses, FileOwners, FileTurns, FilePrompt, FileSessions,
	FileReport, FileChecksum, FileSummary, FileUnwritten, FileTrace,
}

// IgnoreHeading is the first line of a FileIgnore that is ours.
const IgnoreHeading = "# Written by stagebar, so that the agent's git does not see the run. To commit one: git add -f"
