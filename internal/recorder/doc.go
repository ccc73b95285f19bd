// Package recorder is the engine behind package exporters and the commands that
// record. Spans go in, from the SDK or as OTLP, and a run folder comes out. It
// takes them without ever waiting for the disk or the network.
//
//	OnStart --> open spans --(copies)--\
//	OnEnd ---------------------------> intake --> encoder --> store --> run folder
//	      \--> forwarder --> the user's exporter
package recorder
