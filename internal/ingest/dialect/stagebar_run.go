package dialect

import (
	"cmp"

	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

var (
	ownProcess   = reads(names.ProcessKey)
	ownCPU       = reads(names.ProcessCPUKey)
	ownSampled   = reads(names.ProcessSampledKey)
	ownHook      = reads(names.ProcessHookKey)
	ownHelper    = reads(names.ProcessHelperKey)
	ownIndirect  = reads(names.ProcessIndirectKey)
	ownStopped   = reads(names.StoppedKey)
	ownTerminal  = reads(names.TerminalKey)
	ownListening = reads(names.ListeningKey)
	ownFolder    = reads(names.FolderKey)
	ownOngoing   = reads(names.OngoingKey)
)

// observation reads a span that stagebar run made by watching its command, and
// reports whether it is one. Such a span has no stage, whatever rule matches its name.
func observation(s *source, r *record) bool {
	switch {
	case s.has(ownProcess):
		r.Name, r.CPU = s.text(ownProcess), s.millis(ownCPU)
		r.Flags |= s.flag(ownSampled, span.Sampled) | s.flag(ownHook, span.Hook) | s.flag(ownIndirect, span.Indirect) |
			cmp.Or(s.flag(ownHelper, span.Helper), span.Process)
	case s.has(ownFolder):
		r.Name, r.Files = s.text(ownFolder), s.count(ownFiles)
		r.Flags |= span.Folder
	case s.isTrue(ownTerminal):
		r.Flags |= span.Terminal
	case s.isTrue(ownListening):
		r.Flags |= span.Listening
	case s.isTrue(ownStopped):
		r.Flags |= span.Stopped
	default:
		return false
	}
	r.Stage, r.Kind = work.NoStage, work.NoCall
	return true
}
