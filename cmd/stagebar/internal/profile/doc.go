// Package profile is a small agent that walks, packs, sends and applies on a real
// tree, so that the stages can be timed with no agent at hand.
package profile
