package compare

// MinSamples is the fewest a side with which the rank test can show a difference.
const MinSamples = 4

// Unit is what one figure of a comparison stands for.
type Unit string

// The units.
const (
	PerPass Unit = "pass"
	PerTurn Unit = "turn"
)

// basis is the samples on which two sides are compared.
type basis struct {
	unit          Unit
	before, after []sample
	// ofTurns says that each sample is one turn. Otherwise it is a pass, or a pass's average turn.
	ofTurns bool
	// paired says that both sides have as many turns, so that each can be set against its
	// counterpart. Where they did the same tasks, that takes out how much the tasks differ.
	paired bool
	// alpha is the chance of calling noise a change, if not the method's own.
	alpha float64
}

// chooseBasis compares whole passes where they are equal work, and else the time for each turn.
func chooseBasis(before, after *Side) basis {
	turnsBefore, turnsAfter := before.turnsPerPass().N(), after.turnsPerPass().N()
	passes := min(len(before.passes), len(after.passes))
	fewest, equalWork := min(turnsBefore, turnsAfter), turnsBefore == turnsAfter
	switch {
	case fewest == 0, equalWork && (passes > 1 || fewest < MinSamples):
		return basis{unit: PerPass, before: before.wholePasses(), after: after.wholePasses()}
	case passes >= MinSamples:
		return basis{unit: PerTurn, before: before.averageTurns(fewest), after: after.averageTurns(fewest)}
	}
	b := basis{unit: PerTurn, before: before.turns(fewest), after: after.turns(fewest), ofTurns: true}
	b.paired = len(b.before) == len(b.after)
	return b
}

func (b basis) tested() bool { return min(len(b.before), len(b.after)) >= MinSamples }

func (s *Side) wholePasses() (samples []sample) {
	for _, p := range s.passes {
		samples = append(samples, p.sample)
	}
	return samples
}

func (s *Side) averageTurns(sharedBy int64) (samples []sample) {
	for _, p := range s.passes {
		if len(p.turns) > 0 {
			samples = append(samples, p.averageTurn(sharedBy))
		}
	}
	return samples
}

func (s *Side) turns(sharedBy int64) (samples []sample) {
	for _, p := range s.passes {
		samples = append(samples, p.turnsWithOutside(sharedBy)...)
	}
	return samples
}
