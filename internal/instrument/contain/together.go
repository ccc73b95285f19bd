package contain

import "sync"

// Together runs the works at once, and waits for them all. If one panics, the
// caller does, where it can be recovered. On its own goroutine it would end the process.
func Together(works ...func()) {
	var all sync.WaitGroup
	repanic := make(chan func(), len(works))
	for _, work := range works {
		all.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					repanic <- func() { panic(cause) }
				}
			}()
			work()
		})
	}
	all.Wait()
	if len(repanic) > 0 {
		(<-repanic)()
	}
}
