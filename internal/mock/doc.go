// Package mock is an HTTP endpoint whose delays are known. It echoes text after
// a delay, and imitates each model format that stagebar reads.
package mock
