package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/compare/stats"
	"github.com/stagebar/stagebar/internal/testkit"
)

// noises each return a machine: the wall time of its next pass, in milliseconds.
var noises = map[string]func(*rand.Rand) func() float64{
	"normal": func(r *rand.Rand) func() float64 { return func() float64 { return 1000 + 50*r.NormFloat64() } },
	"a long tail": func(r *rand.Rand) func() float64 {
		return func() float64 { return 1000 + 30*math.Exp(1.5*r.NormFloat64()) }
	},
	"a timer's ticks": func(r *rand.Rand) func() float64 {
		return func() float64 { return 1000 + 100*float64(r.IntN(2)) + r.NormFloat64() }
	},
	"a machine that slows": func(r *rand.Rand) func() float64 {
		now := 1000.0
		return func() float64 { now += 10; return now + 10*r.NormFloat64() }
	},
	"a load that comes and goes": func(r *rand.Rand) func() float64 {
		load := 0.0
		return func() float64 { load = 0.7*load + 50*r.NormFloat64(); return 1000 + load }
	},
}

// simulate makes passes in turns, as try does, with a change that saves so much.
func simulate(looks Looks, pass func() float64, saves float64) (s saving, passes int) {
	var walls [2][]float64
	for round := 0; round == 0 || !looks.Enough(walls[0], walls[1]); round++ {
		for _, side := range []int{round % 2, 1 - round%2} {
			walls[side] = append(walls[side], pass()-float64(side)*saves)
		}
	}
	return looks.saving(walls[0], walls[1]), len(walls[0])
}

func TestWithNoChangeADifferenceIsClaimedAtMostOneTimeInTwenty(t *testing.T) {
	const trials = 2000
	for name, machine := range noises {
		for _, looks := range []Looks{UntilItCanTell, {4}, {25}} {
			r, claims := rand.New(rand.NewPCG(1, 2)), 0
			for range trials {
				if s, _ := simulate(looks, machine(r), 0); s.isReal() {
					claims++
				}
			}
			t.Logf("%s, looks at %v: %d of %d", name, looks, claims, trials)
			if 20*claims > trials {
				t.Error("too many")
			}
		}
	}
}

func TestARealSavingIsFoundAndLiesInItsInterval(t *testing.T) {
	const trials = 1000
	for saves, mostPasses := range map[float64]float64{100: 10, 300: 5.1} {
		r, found, covered, passes := rand.New(rand.NewPCG(3, 4)), 0, 0, 0
		for range trials {
			s, n := simulate(UntilItCanTell, noises["normal"](r), saves)
			if passes += n; s.isReal() {
				found++
			}
			if s.Low <= saves && saves <= s.High {
				covered++
			}
		}
		t.Logf("%v ms: found %d and covered %d of %d, in %d passes a side", saves, found, covered, trials, passes)
		if min(found, covered) < trials*95/100 || float64(passes) > mostPasses*trials {
			t.Error("too few, or too late")
		}
	}
}

func TestQuietPassesEndATrialAtTheFirstLook(t *testing.T) {
	walls := []float64{1000, 1003, 998, 1001, 1002}
	testkit.Equal(t, UntilItCanTell.Enough(walls[:4], walls[:4]), false)
	testkit.Equal(t, UntilItCanTell.Enough(walls, walls), true)
	// Tables of U give 2 as the largest that is rejected at 5% with five a side.
	testkit.Equal(t, stats.Shift([]float64{10, 20, 30, 40, 50}, []float64{1, 2, 3, 4, 5}, 0.05),
		stats.Estimate{Center: 27, Low: 7, High: 47, HasInterval: true})
}
