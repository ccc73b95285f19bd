// Package recorder is the engine behind package exporters and the commands that
// record. It takes spans without ever waiting for the disk or the network.
//
//	OnEnd --> intake --> encode --> store (trace.jsonl, compact records)
//	      \-> forwarder --> the user's exporter
package recorder
