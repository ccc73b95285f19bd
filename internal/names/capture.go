package names

import "go.opentelemetry.io/otel/attribute"

// The spans that stagebar run makes beside those of processes.
const (
	// SpanTerminal has TerminalKey.
	SpanTerminal = "terminal"
	// SpanListening has ListeningKey.
	SpanListening = "listening"
	// SpanStopped has StoppedKey.
	SpanStopped = "stopped"
	// SpanFolder has no length. It notes a folder of the working tree that is large
	// and not ignored, by FolderKey and FilesKey. It is never forwarded.
	SpanFolder = "large folder"
)

// FolderKey is the path of a large folder within the working tree, such as "node_modules/".
const FolderKey = attribute.Key("stagebar.folder.name")

// NotedAgent follows NotedPrefix. It is the command of the known agent that was run, such as "claude".
const NotedAgent = "agent"

// NotedTop follows NotedPrefix. It is the way up from a subfolder to the top of its repository, such as "../..".
const NotedTop = "top"
