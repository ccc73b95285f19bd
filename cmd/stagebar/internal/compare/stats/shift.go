package stats

import (
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/aclements/go-moremath/stats"
)

// Shift estimates how much larger before is than after, as the difference of their medians. Its
// interval has every shift that the rank test does not reject at alpha, after Hodges and Lehmann.
// So it leaves out zero just where that test finds a difference, whatever shape the noise has.
func Shift(before, after []float64, alpha float64) Estimate {
	e := Estimate{Center: medianEstimate(before).Center - medianEstimate(after).Center}
	var differences []float64
	for _, b := range before {
		for _, a := range after {
			differences = append(differences, b-a)
		}
	}
	slices.Sort(differences)
	if cut := rejectedUpTo(len(before), len(after), alpha); cut >= 0 {
		e.Low, e.High = min(differences[cut], e.Center), max(differences[len(differences)-1-cut], e.Center)
		e.HasInterval = true
	}
	return e
}

// mostExact is the size of a side up to which U's distribution is counted out.
const mostExact = 20

type rankTestSize struct {
	n, m  int
	alpha float64
}

// countedOut has that U by its rankTestSize, as a simulation asks for it many times.
var countedOut sync.Map

// rejectedUpTo returns the largest U of Mann and Whitney that a two-sided test rejects, or -1.
func rejectedUpTo(n, m int, alpha float64) int {
	if max(n, m) > mostExact {
		u := stats.NormalDist{Mu: float64(n*m) / 2, Sigma: math.Sqrt(float64(n*m*(n+m+1)) / 12)}
		return max(int(math.Floor(u.InvCDF(alpha/2)-0.5)), -1)
	}
	test := rankTestSize{n, m, alpha}
	if u, known := countedOut.Load(test); known {
		return u.(int)
	}
	u := sort.Search(n*m/2, func(u int) bool { return stats.UDist{N1: n, N2: m}.CDF(float64(u)) > alpha/2 }) - 1
	countedOut.Store(test, u)
	return u
}
