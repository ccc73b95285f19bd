// Package contain keeps a fault in stagebar's own readers away from the agent
// that it measures. Such a fault costs a figure, and never the request.
package contain
