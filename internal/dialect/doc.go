// Package dialect reads what a span means: its stage, whether it is a call, and
// its figures. Each producer of spans has a file.
//
// A dialect judges one span by itself. What depends on the spans around it, such
// as which of several nested spans is the call, is the timeline's job.
package dialect
