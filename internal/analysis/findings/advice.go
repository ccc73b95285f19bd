package findings

import (
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/words"
)

// ifOutweighsModel holds where a finding has more at stake than a model of twice the speed would save.
const ifOutweighsModel condition = "it outweighs the model"

// compareWithModel adds advice against a faster model, if the finding outweighs it.
func (s subject) compareWithModel(f *Finding) {
	saving := s.Rows.Stage(work.Wire) / 2
	if f.Stake > saving && s.sawModel() && !s.Mock {
		f.NotYet = "buy a faster model: twice the speed saves only " + words.Time(saving)
		f.meets = append(f.meets, ifOutweighsModel)
	}
}

// phaseAdvice says what to look at where a phase is long.
var phaseAdvice = [...]string{
	work.Queue:      "the client's own limit on calls or connections",
	work.DNS:        "the resolver, and whether connections are reused",
	work.Connect:    "the network, and whether connections are reused",
	work.TLS:        "whether connections are reused",
	work.Send:       "the size of the prompt, and the uplink",
	work.FirstToken: "the size of the prompt, its caching, and the server's load",
	work.Stream:     "the length of the reply, and the speed of decoding",
	work.Backoff:    "the status that caused the retries",
}

// measureCalls is the advice where an input lacks what only the bytes of a call show.
func (s subject) measureCalls() string {
	if s.ofCodingAgent() {
		return "start the agent with stagebar run --proxy auto -- " + s.mainAgent
	}
	return "run the agent under stagebar run --proxy auto, or give a Go agent otelocc's transport"
}
