// Package maybe has a count that can be unknown, because unknown is not zero.
package maybe
