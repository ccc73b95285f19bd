// Package modelapi follows a model's reply as its bytes pass, and notes the first
// token, the usage and any error. Each provider's format has a file.
//
// It holds one event at a time, and never fails: on anything that it does not
// know, or past MaxEvent, the figures are unknown.
package modelapi
