package pagedata

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart/outline"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/analysis/findings"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/report/document"
	"github.com/stagebar/stagebar/internal/words"
)

// Limits bound the size of a page.
type Limits struct {
	Bytes  int // of the index and the chunks, as packed
	Turns  int // that are listed one by one
	Owners int // that are named
	Rows   int // of one turn
}

// DefaultLimits keep the page of a million spans under 15 MB.
var DefaultLimits = Limits{Bytes: 14_000_000, Turns: 25_000, Owners: 2_000, Rows: 50_000}

// Render returns the HTML of a report: that of its notes and findings, and that of its tables.
type Render func(*analysis.Run, *document.Document) (findings, tables string, err error)

// Data is JSON, gzipped and in base64.
type Data struct {
	Index  string
	Chunks []string
}

type builder struct {
	*outline.Run
	limits Limits
	render Render
	index  Index
	chunks []string

	spans     [][]*span.Span // by turn
	sessionOf map[string]int
	misses    map[int32]string // by call
	evidence  []evidence       // of the run's findings
	figures   []*Turn          // by turn
}

// Build works out the data of a run's page.
func Build(r *analysis.Run, limits Limits, render Render) (Data, error) {
	b := &builder{
		Run: outline.New(r), limits: limits, render: render, spans: r.Partition.SpansByTurn(),
		misses: findings.CacheMisses(r.Timeline, r.Noted[names.NotedAgent]),
	}
	b.evidence = b.evidenceOf(r)
	b.describeRun()
	b.describeTurns()
	listed := b.listTurns()
	// The chunks get the room that the index leaves. It grows a little yet, as it learns where they are.
	index, err := pack(b.index)
	if err != nil {
		return Data{}, err
	}
	if err := b.addChunks(listed, limits.Bytes-len(index)); err != nil {
		return Data{}, err
	}
	index, err = pack(b.index)
	return Data{index, b.chunks}, err
}

func pack[T Index | chunk](value T) (string, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := json.NewEncoder(zipper).Encode(value); err != nil {
		return "", err
	}
	err := zipper.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes()), err
}

// longestName is in characters.
const longestName = 200

// plain makes a user's text safe to show among other text.
func plain(text string) string {
	if len(text) > longestName {
		if letters := []rune(text); len(letters) > longestName {
			text = string(letters[:longestName]) + "…"
		}
	}
	return words.Plain(text)
}

// offset returns a place on the timeline. Nothing is drawn finer than a microsecond, and round numbers pack better.
func offset(at, origin int64) int64 { return int64(time.Duration(at - origin).Round(time.Microsecond)) }
