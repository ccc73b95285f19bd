package main

import (
	"encoding/xml"
	"image/color"
	"image/png"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func TestPlot(t *testing.T) {
	s := newShell(t, "odd.csv", "stage,ms\n<script>&\x01,5\nwire,5\n")
	s.ok("plot", testdata("traces", "ai7-parallel.otlp.json"), "run.PNG")
	image, err := png.Decode(strings.NewReader(testkit.Read(t, s.dir, "run.PNG")))
	testkit.Must(t, err)
	pixels := map[color.RGBA]float64{}
	for y := range image.Bounds().Dy() {
		for x := range image.Bounds().Dx() {
			pixels[color.RGBAModel.Convert(image.At(x, y)).(color.RGBA)]++
		}
	}
	// The wire has 732 ms, and the tools 604.
	blue, green := color.RGBA{0, 0x72, 0xb2, 0xff}, color.RGBA{0, 0x9e, 0x73, 0xff}
	if ratio := pixels[blue] / pixels[green]; !(ratio > 1.18 && ratio < 1.24) {
		t.Errorf("the wire is drawn %v times as large as the tools", ratio)
	}

	s.ok("plot", "odd.csv", "odd.svg")
	svg := testkit.Read(t, s.dir, "odd.svg")
	testkit.Must(t, xml.Unmarshal([]byte(svg), new(struct{})))
	testkit.Has(t, svg, "&lt;script&gt;", "wall seconds")
	testkit.Lacks(t, svg, "<script", "calls in flight")
}

func TestReportWritesAPage(t *testing.T) {
	s := newShell(t)
	s.ok("report", testdata("format1"), "--html", "page.html")
	testkit.Has(t, testkit.Read(t, s.dir, "page.html"), "wall 41.9 ms", "took the cap", "93 in, 20 out", "tree=shop")
}
