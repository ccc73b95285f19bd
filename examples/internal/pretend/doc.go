// Package pretend stands in for the servers that an agent calls, so that the
// examples need no key. It is not part of adding stagebar to an agent.
package pretend
