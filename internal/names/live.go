package names

import "go.opentelemetry.io/otel/attribute"

// LastByteKey is when the latest byte of a reply came, in milliseconds from the
// start of its call. It is kept up to date while the call is open, for watch.
const LastByteKey = attribute.Key("stagebar.wire.last_byte_ms")
