package names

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
	FilePrompt    = "prompt.csv"
	FileReport    = "report.txt"
	FileSummary   = "summary.json"
	FileLock      = ".stagebar.lock"
	DirEarlier    = "earlier"
)

// RunFiles lists the files that make up one run.
var RunFiles = []string{
	FileGraph, FileOccupancy, FileCalls, FileFiles, FilePasses, FileReport, FileSummary, FileTrace,
}
