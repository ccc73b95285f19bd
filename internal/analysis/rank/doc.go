// Package rank picks the first few of many values, without sorting them all.
package rank
