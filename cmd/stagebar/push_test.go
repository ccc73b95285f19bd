package main

import (
	"net/http"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestPushKeepsIdsAndTimesAndSendsEachSpanOnce(t *testing.T) {
	t.Parallel()
	trace := otlp("x", "a 1 0 0 5 slow stagebar.unfinished=true", "a 2 0 0 5 hung stagebar.unfinished=true") +
		otlp("x", "a 1 0 0 9 slow", "a 2 0 0 8 hung stagebar.unfinished=true") + manyCalls(30_000)
	for _, protocol := range []string{"grpc", "http/protobuf", "http/json"} {
		collector, certificate := testkit.NewTLSCollector(t)
		s := newShell(t, "run/trace.jsonl", trace).with(
			"OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol,
			"OTEL_EXPORTER_OTLP_CERTIFICATE="+certificate, "OTEL_EXPORTER_OTLP_HEADERS=x-team=a%20b",
			"OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
		testkit.Equal(t, s.ok("push", "run"), "30,002 spans sent and accepted\n")
		testkit.Equal(t, len(collector.Spans()), 30_002)
		requests := collector.Requests()
		if len(requests) < 2 {
			t.Fatalf("%s: the spans came in %d requests, want several", protocol, len(requests))
		}
		testkit.Equal(t, requests[0].Header.Get("X-Team"), "a b")
		testkit.Write(t, s.dir, "arrived", collector.Text())
		testkit.Equal(t, s.ok("report", "arrived", "--json"), s.ok("report", "run", "--json"))
	}
}

func TestPushTellsTheTruth(t *testing.T) {
	s, collector := newShell(t, "t", manyCalls(20)), testkit.NewCollector(t)
	collector.Reject.Store(3)
	s.refuses(1, `17 of 20 spans were accepted, and 3 rejected: "too old"`,
		"push", "t", "--otlp", collector.URL+"/v1/traces")
	collector.Status.Store(http.StatusUnauthorized)
	s.refuses(1, "0 of 20 spans were accepted", "push", "t", "--otlp", collector.URL)
	collector.Close()
	s.refuses(1, "connection refused", "push", "t", "--otlp", collector.URL)
}
