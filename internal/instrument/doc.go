// Package instrument is what otelpack and otelocc share: the choice of
// providers, and the metrics that must be one for each meter provider.
package instrument
