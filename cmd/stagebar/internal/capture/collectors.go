package capture

import (
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/receiver"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/relay"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// Collectors are where the command's telemetry goes on to.
type Collectors struct {
	// own are those that the user's variables name, to which it was sending already.
	own []otlpenv.Target
	// added is the one that --otlp names, if that is another.
	added *otlpenv.Target
}

// ReadCollectors takes where stagebar's own spans go, and whether --otlp chose that.
func ReadCollectors(ours otlpenv.Target, byFlag bool) (c Collectors, err error) {
	if byFlag {
		c.added = &ours
	}
	for _, signal := range []otlpenv.Signal{otlpenv.Traces, otlpenv.Metrics, otlpenv.Logs} {
		target, err := otlpenv.ReadTarget(signal, "")
		if err != nil {
			return c, err
		}
		if target.URL == nil {
			continue
		}
		c.own = append(c.own, target)
		if byFlag && signal == otlpenv.Traces && target.URL.String() == ours.URL.String() {
			c.added = nil
		}
	}
	return c, nil
}

// openRelays decides how each signal leaves. What the command was sending already goes on
// unchanged. Spans that we turned on, or were newly asked to send, are cleaned. Such logs
// and metrics go nowhere, since they cannot be.
func (s *Session) openRelays(into *receiver.Config) error {
	preset, collectors := s.config.Preset, s.config.Collectors
	into.Unchanged = map[otlpenv.Signal]*relay.Queue{}
	for _, target := range collectors.own {
		isTraces := target.Signal == otlpenv.Traces
		if !isTraces && preset.OurLogs {
			continue
		}
		queue, err := s.openRelay(target)
		if err != nil {
			return err
		}
		if isTraces && preset.OurTraces {
			into.Cleaned = append(into.Cleaned, queue)
		} else {
			into.Unchanged[target.Signal] = queue
		}
	}
	if collectors.added == nil {
		return nil
	}
	queue, err := s.openRelay(*collectors.added)
	into.Cleaned = append(into.Cleaned, queue)
	return err
}

func (s *Session) openRelay(target otlpenv.Target) (*relay.Queue, error) {
	sender, err := relay.NewSender(target)
	if err != nil {
		return nil, err
	}
	queue := relay.NewQueue(sender, s.notForwarded)
	s.relays = append(s.relays, queue)
	return queue, nil
}
