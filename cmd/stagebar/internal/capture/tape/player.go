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
	"sync"
	"time"

	"github.com/stagebar/stagebar/internal/words"
)

// Player answers requests from a tape, and sends nothing upstream. Each pass starts the
// tape anew, and gets each reply at most once.
type Player struct {
	path, name string
	replies    []*reply
	pace       float64

	mu        sync.Mutex
	positions map[position]*candidates
	// early has the replies that came before their request was whole, by route.
	// A server that is over its rate limit may refuse an upload half-way.
	early    map[position]*queue
	all      queue
	played   playedSet
	diverged error // where the agent first left the tape in this pass
}

// Play reads and checks the tape at path. Its delays will be multiplied by pace.
func Play(path string, pace float64) (*Player, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot replay the tape: %w", err)
	}
	defer file.Close()
	digest := sha256.New()
	h, replies, err := read(io.TeeReader(file, digest))
	if err == nil {
		err = checkTrees(h, replies)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot replay the tape %s: %w", path, err)
	}
	name := fmt.Sprintf("%s (%.4x)", filepath.Base(path), digest.Sum(nil))
	return &Player{path: path, name: name, replies: replies, pace: pace}, nil
}

// Name returns the file's name with a digest, which tells two recordings of one name apart.
func (p *Player) Name() string { return p.name }

// BeginPass rewinds the tape.
func (p *Player) BeginPass(bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.positions, p.early, p.all = map[position]*candidates{}, map[position]*queue{}, queue{replies: p.replies}
	p.played, p.diverged = playedSet{}, nil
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

// EndPass says whether the agent kept to the tape.
func (p *Player) EndPass(bool) (note string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.diverged == nil && len(p.played) < len(p.replies) {
		note = fmt.Sprintf("the agent made only %d of the %s on the tape; the first that it left out is %s",
			len(p.played), words.Count(len(p.replies), "request"), p.all.first(p.played).Fingerprint.position)
	}
	return note, p.diverged
}

// Close does nothing.
func (p *Player) Close() error { return nil }

// Transport returns the tape, in place of the upstream.
func (p *Player) Transport(http.RoundTripper) http.RoundTripper { return roundTripFunc(p.roundTrip) }

// find takes the reply for a request off the tape. Its error says where the agent left it.
func (p *Player) find(f fingerprint) (*reply, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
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
