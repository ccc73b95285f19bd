package dialect

import (
	"cmp"

	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/names"
)

var (
	ownAgent   = reads(names.AgentKey)
	ownNumber  = reads(names.NumberKey)
	ownVersion = reads(names.VersionKey)
	ownSkipped = reads(names.UnreadLinesKey)
	ownProject = reads(names.ProjectKey)
	ownUntimed = reads(names.UntimedKey)
	// statedCost is an agent's own figure, in dollars.
	statedCost       = readsAny(names.CostKey, "cost_usd")
	ownPrompted      = reads(names.PromptedKey)
	ownOwner         = reads(names.OwnerKey)
	ownPurpose       = reads(names.PurposeKey)
	ownInterrupted   = reads(names.InterruptedKey)
	ownEffort        = reads(names.EffortKey)
	ownMissReason    = reads(names.PromptMissReasonKey)
	ownCacheLife     = reads(names.PromptCacheLifeKey)
	ownThinking      = reads(names.ThinkingKey)
	ownCommand       = reads(names.CommandKey)
	ownPolls         = reads(names.PollsKey)
	ownReadOnly      = reads(names.ReadOnlyKey)
	ownLaunches      = reads(names.LaunchesKey)
	ownMayHaveWaited = reads(names.MayHaveWaitedKey)
)

var purposes = map[string]span.Flags{
	names.PurposeCompaction: span.Compaction, names.PurposeAside: span.Aside,
	names.PurposeNotification: span.Notified, names.PurposeSubAgent: span.SubAgent,
}

// ownPurposes reads what a log, the proxy or [UnpackCommands] has said that a span is for.
func ownPurposes(s *source, r *record) {
	r.Flags |= purposes[s.text(ownPurpose)] | s.flag(ownPrompted, span.Prompted) |
		s.flag(ownInterrupted, span.Interrupted) | s.flag(ownPolls, span.Polls) |
		s.flag(ownLaunches, span.Launches) | s.flag(ownMayHaveWaited, span.MayHaveWaited) |
		s.flag(ownReadOnly, span.ReadOnly)
	r.Command = cmp.Or(s.text(ownCommand), r.Command)
	if s.has(ownAgent) {
		r.Agent, r.Conversation = s.text(ownAgent), s.text(genConversation)
	}
	if s.scope == names.ScopeLogs {
		r.Flags |= span.Logged | s.flag(ownUntimed, span.Untimed)
		r.Project, r.Version, r.Number, r.Skipped = s.text(ownProject), s.text(ownVersion), s.count(ownNumber),
			s.count(ownSkipped)
	}
	if r.Kind == work.ModelCall {
		r.Cost = s.number(price.PerDollar, statedCost...)
		r.Effort, r.MissReason = cmp.Or(s.text(ownEffort), r.Effort), s.text(ownMissReason)
		r.CacheLife, r.Thinking = s.millis(ownCacheLife), s.millis(ownThinking)
	}
	if owner := s.text(ownOwner); work.StageOfOwner(owner) != work.NoStage {
		r.ownedBy(owner)
	}
}
