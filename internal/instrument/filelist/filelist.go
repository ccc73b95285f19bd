// Package filelist carries the rows of files.csv from a pack stage to the local
// recorder. They cannot be on the stage's span, since file names must not reach a
// collector.
//
// The stage starts its span with a [Box] in the context. A recorder finds the box
// there, as every span processor gets that context, and subscribes. So the rows
// go to the recorder of that very span, and otelpack needs no SDK.
package filelist

import (
	"context"

	"github.com/stagebar/stagebar/internal/model/maybe"
)

// File is a row of files.csv.
type File struct {
	Path           string
	Bytes          maybe.Int
	PackedBytes    int64
	Status, Reason string
}

// Rows makes the rows. That is put off until they are saved, because an agent packs
// on every turn and only its last list is kept.
type Rows func() []File

// Box holds the subscribers to one stage's list. They are added while its span
// starts, and so need no lock.
type Box struct {
	subscribers []func(Rows)
	closed      bool
}

type boxKey struct{}

// Open returns the context with which to start the stage's span.
func (b *Box) Open(ctx context.Context) context.Context { return context.WithValue(ctx, boxKey{}, b) }

// Close is called once the span has started. The spans inside it have the box in
// their context too, and must not subscribe.
func (b *Box) Close() { b.closed = true }

// Subscribe has take called with the list of the stage that is starting with ctx,
// if that stage makes one.
func Subscribe(ctx context.Context, take func(Rows)) {
	if box, ok := ctx.Value(boxKey{}).(*Box); ok && !box.closed {
		box.subscribers = append(box.subscribers, take)
	}
}

// Publish hands the list to the subscribers.
func (b *Box) Publish(rows Rows) {
	for _, take := range b.subscribers {
		take(rows)
	}
}
