package findings

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// sample is some measurements in ascending order. It is never empty.
type sample[T cmp.Ordered] []T

// mostSampled is how many requests are enough for quantiles and trends.
const mostSampled = 5000

// subsample returns the requests, or of very many one from each of mostSampled equal
// stretches. Picking it at random keeps a run's own rhythm out of the sample.
func subsample(requests []request) []request {
	if len(requests) <= mostSampled {
		return requests
	}
	random := rand.New(rand.NewPCG(1, 1)) // The same spans must give the same report.
	picked := make([]request, mostSampled)
	for i := range picked {
		first, next := i*len(requests)/mostSampled, (i+1)*len(requests)/mostSampled
		picked[i] = requests[first+random.IntN(next-first)]
	}
	return picked
}

// sampleOf measures the requests.
func sampleOf[T cmp.Ordered](requests []request, measure func(request) T) sample[T] {
	requests = subsample(requests)
	values := make([]T, len(requests))
	for i, r := range requests {
		values[i] = measure(r)
	}
	slices.Sort(values)
	return values
}

// quantile is by nearest rank.
func (s sample[T]) quantile(q float64) T { return s[max(int(math.Ceil(q*float64(len(s))))-1, 0)] }

func (s sample[T]) median() T { return s.quantile(0.5) }

// line is the least-squares line through some points.
type line struct {
	intercept, slope float64
	explained        float64 // the share of the variance of y that x explains
	interceptError   float64 // the standard error of the intercept
}

// fitLine returns the zero line where x or y never varies.
func fitLine(requests []request, point func(request) (x, y float64)) line {
	var meanX, meanY, xx, xy, yy float64
	count := float64(len(requests))
	for _, r := range requests {
		x, y := point(r)
		meanX += x
		meanY += y
	}
	meanX, meanY = meanX/count, meanY/count
	for _, r := range requests {
		x, y := point(r)
		xx += (x - meanX) * (x - meanX)
		xy += (x - meanX) * (y - meanY)
		yy += (y - meanY) * (y - meanY)
	}
	if xx == 0 || yy == 0 {
		return line{}
	}
	fit := line{intercept: meanY - xy/xx*meanX, slope: xy / xx, explained: min(xy*xy/(xx*yy), 1)}
	scatter := yy * (1 - fit.explained) / max(count-2, 1)
	fit.interceptError = math.Sqrt(scatter * (1/count + meanX*meanX/xx))
	return fit
}
