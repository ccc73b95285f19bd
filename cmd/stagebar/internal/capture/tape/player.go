package tape

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/processes"
	"github.com/stagebar/stagebar/internal/words"
)

// Player answers requests from a tape, and sends nothing upstream. Each pass starts the
// tape anew, and gets each reply at most once.
type Player struct {
	path, name string
	pace       float64
	header     fileHeader
	recorded   []*reply
	wanted     map[resultAt][]usedID // the ids that replies take from each result
	// tops are the paths that stand for the top of the agent's tree, and recordedTop the one in the requests.
	tops        []string
	recordedTop string

	mu        sync.Mutex
	top       string
	replies   []*reply // the recorded ones, moved to top
	positions map[position]*candidates
	// early has the replies that came before their request was whole, by route.
	// A server that is over its rate limit may refuse an upload half-way.
	early    map[position]*queue
	all      queue
	played   playedSet
	ids      newIDs
	tools    toolCheck
	lastStep lastStep
	diverged error // where the agent first left the tape in this pass
}

// Play reads and checks the tape at path. Its delays will be multiplied by pace. It maps no
// paths, so it refuses a tape that names another tree than this one.
func Play(path string, pace float64) (*Player, error) {
	p, err := load(path, pace)
	if err != nil {
		return nil, err
	}
	if err := checkTrees(p.header, p.replies); err != nil {
		return nil, fmt.Errorf("cannot replay the tape %s: %w", path, err)
	}
	return p, nil
}

func load(path string, pace float64) (*Player, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot replay the tape: %w", err)
	}
	defer file.Close()
	digest := sha256.New()
	h, replies, err := read(io.TeeReader(file, digest))
	if err != nil {
		return nil, fmt.Errorf("cannot replay the tape %s: %w", path, err)
	}
	p := &Player{
		path: path, name: fmt.Sprintf("%s (%.4x)", filepath.Base(path), digest.Sum(nil)), pace: pace,
		header: h, recorded: replies, replies: replies, wanted: map[resultAt][]usedID{},
	}
	for _, r := range replies {
		for _, id := range r.Uses {
			p.wanted[id.resultAt] = append(p.wanted[id.resultAt], id)
		}
	}
	return p, nil
}

// Name returns the file's name with a digest, which tells two recordings of one name apart.
func (p *Player) Name() string { return p.name }

// BeginPass rewinds the tape.
func (p *Player) BeginPass(bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.positions, p.early, p.all = map[position]*candidates{}, map[position]*queue{}, queue{replies: p.replies}
	p.played, p.diverged = playedSet{}, nil
	p.ids, p.tools, p.lastStep = newIDs{}, toolCheck{heard: map[uint64]bool{}}, lastStep{}
	for _, r := range p.replies {
		at := r.Fingerprint.position
		if r.Fingerprint.Partial {
			p.early[at] = cmp.Or(p.early[at], &queue{})
			p.early[at].replies = append(p.early[at].replies, r)
			continue
		}
		if p.positions[at] == nil {
			p.positions[at] = newCandidates()
		}
		p.positions[at].add(r)
	}
}

// Ran sets the pass's programs against the recording's.
func (p *Player) Ran(lives []processes.Life) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.differ(p.lastStep.unfinished(p.header.programs, lives)) // EndPass returns it.
}

// EndPass says whether the agent kept to the tape, and did the same work.
func (p *Player) EndPass(succeeded bool) (note string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.differ(p.tools.atEnd()) // It is returned below.
	if p.diverged != nil || len(p.played) == len(p.replies) {
		return p.tools.note(), p.diverged
	}
	leftOut := func(r *reply) string {
		return fmt.Sprintf("the agent made only %d of the %s on the tape; the first that it left out is %s",
			len(p.played), words.Count(len(p.replies), "request"), r.Fingerprint.position)
	}
	// An agent that has failed says so itself, by its status.
	if at := slices.IndexFunc(p.replies, func(r *reply) bool { return r.isStep() && !p.played[r] }); at >= 0 && succeeded {
		return "", p.differ(leftOut(p.replies[at]))
	}
	return leftOut(p.all.first(p.played)), nil
}

// Played returns how many of the tape's replies the latest pass asked for.
func (p *Player) Played() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.played)
}

// Close does nothing.
func (p *Player) Close() error { return nil }

// Transport returns the tape, in place of the upstream.
func (p *Player) Transport(http.RoundTripper) http.RoundTripper { return roundTripFunc(p.roundTrip) }

// answer returns the reply to a request, with this pass's ids. Once a tool has ended otherwise than
// in the recording, the rest of the tape is for a tree that is not there, and so is not played.
func (p *Player) answer(method, path string, body []byte) (*reply, error) {
	asked := time.Now()
	f, results := fingerprintOf(method, path, p.asRecorded(body)), newResults(path, body)
	p.mu.Lock()
	defer p.mu.Unlock()
	r, err := p.find(f)
	if err != nil {
		return nil, err
	}
	p.lastStep.note(asked, f.position)
	if err := p.differ(p.hear(r, results)); err != nil {
		return nil, err
	}
	return p.ids.putInto(r), nil
}

// hear takes the results in the request that r answers. It returns how the work differs, or nothing.
func (p *Player) hear(r *reply, results []liveResult) (difference string) {
	if p.header.Format == 1 {
		for _, live := range results {
			difference = cmp.Or(difference, p.tools.withoutRecord(live))
		}
		return difference
	}
	for i, recorded := range r.Results {
		live, found := counterpart(r.Results, i, results)
		if !found {
			continue
		}
		p.ids.learn(p.wanted[resultAt{r.Number, i}], live.text)
		if !p.tools.isNew(live, r.Fingerprint.Answers) {
			continue
		}
		if how := p.tools.compare(recorded.Ended, live); how != "" && difference == "" {
			difference = fmt.Sprintf("before request %d of %d, %s", r.Number, len(p.replies), how)
		}
	}
	return difference
}

// differ notes that the pass is not doing the recorded work, unless how is empty. The caller holds the lock.
func (p *Player) differ(how string) error {
	if how == "" {
		return nil
	}
	err := fmt.Errorf("the agent did not do the work on the tape %s: %s", p.path, how)
	p.diverged = cmp.Or(p.diverged, err)
	return err
}

// find takes the reply for a request off the tape. Its error says where the agent left it.
// The caller holds the lock.
func (p *Player) find(f fingerprint) (*reply, error) {
	var found *reply
	if there := p.positions[f.position]; there != nil {
		var err error
		if found, err = there.find(&f, p.played); err != nil {
			return nil, p.diverge(fmt.Sprintf("it asked for %s, and differs too much from each of the recorded requests there "+
				"to tell which reply is its own", f.position))
		}
	}
	// A reply that came before its request was whole fits any on its route, when its turn comes.
	if early := p.early[f.route()]; early != nil {
		if r := early.first(p.played); r != nil && (found == nil || r.Number < found.Number) {
			found = r
		}
	}
	if found == nil {
		reason := "the tape has no more"
		if next := p.all.first(p.played); next != nil && next.Fingerprint.position == f.position {
			reason = "the replies that are left there are to other requests"
		} else if next != nil {
			reason = "the next on the tape is " + next.Fingerprint.String()
		}
		return nil, p.diverge(fmt.Sprintf("it asked for %s, and %s", f.position, reason))
	}
	p.played[found] = true
	return found, nil
}

// diverge notes that the agent has left the tape. The caller holds the lock.
func (p *Player) diverge(how string) error {
	err := fmt.Errorf("the agent left the tape %s after %d of its %s: %s",
		p.path, len(p.played), words.Count(len(p.replies), "request"), how)
	if p.diverged == nil {
		p.diverged = err
	}
	return err
}

// fail is diverge for a caller without the lock.
func (p *Player) fail(how string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.diverge(how)
}

// refusal returns an error in the shape that the providers share. SDKs do not retry its status.
func refusal(err error) []byte {
	message, _ := json.Marshal("stagebar: " + err.Error()) // A string cannot fail.
	return fmt.Appendf(nil, `{"type":"error","status":%d,"error":{"type":"invalid_request_error","message":%s}}`,
		http.StatusBadRequest, message)
}

// schedule times one reply. Every delay counts from the start, so that no error adds up.
type schedule struct {
	start time.Time
	pace  float64
}

func (p *Player) newSchedule() schedule { return schedule{time.Now(), p.pace} }

// wait returns at the recorded time at, or when ctx ends.
func (s schedule) wait(ctx context.Context, at time.Duration) error {
	return sleep(ctx, time.Duration(float64(at)*s.pace)-time.Since(s.start))
}

// hangUpWait is how much longer than in the recording an agent may stay on a reply
// that it abandoned then. The tape has no more to give it.
const hangUpWait = 5 * time.Second

// awaitHangUp ends a reply that the agent abandoned in the recording. Its own timeouts
// do not follow the pace, so it has at least the time that it took then.
func (p *Player) awaitHangUp(ctx context.Context, s schedule, r *reply) error {
	if err := sleep(ctx, max(r.EndAt-time.Since(s.start), 0)+hangUpWait); err != nil {
		return err
	}
	return p.fail(fmt.Sprintf("it waited for the rest of %s, which it had abandoned in the recording",
		r.Fingerprint.position))
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
