package main

import (
	"encoding/xml"
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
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
	if ratio := pixels[color.RGBA{0, 0x72, 0xb2, 0xff}] / pixels[color.RGBA{0, 0x9e, 0x73, 0xff}]; !(ratio > 1.18 && ratio < 1.24) {
		t.Errorf("the wire is drawn %v times as large as the tools", ratio)
	}

	s.ok("plot", "odd.csv", "odd.svg")
	svg := testkit.Read(t, s.dir, "odd.svg")
	testkit.Must(t, xml.Unmarshal([]byte(svg), new(struct{})))
	testkit.Has(t, svg, "&lt;script&gt;", "wall seconds")
	testkit.Lacks(t, svg, "<script", "calls in flight")
}

// probe uses the page as a reader would, and leaves what it saw in the title.
const probe = `<script>
const seen = [document.querySelectorAll(".call").length < 40];
waterfall.scrollTop = 1e9;
waterfall.dispatchEvent(new Event("scroll"));
rows.lastChild.dispatchEvent(new MouseEvent("mousemove"));
seen.push(tip.hidden, tip.textContent.includes("call-9999</b>"), document.querySelectorAll("span b").length);
const {left, width} = teeth.getBoundingClientRect();
teeth.dispatchEvent(new PointerEvent("pointerdown", {clientX: left + width * 0.4}));
teeth.dispatchEvent(new PointerEvent("pointerup", {clientX: left + width * 0.6}));
seen.push(Math.round(shown.length / 100), performance.getEntriesByType("resource").length);
document.title = "seen " + seen;
</script>`

func TestThePageInChromium(t *testing.T) {
	s := newShell(t, "t", manyCalls(10_000))
	s.ok("report", "t", "--html", "page.html")
	page := testkit.Read(t, s.dir, "page.html")
	testkit.Lacks(t, page, "<b>call", "http://", "https://", "ZgotmplZ")

	browser, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("STAGEBAR_FULL") == "" {
		t.Skip("chromium is not installed")
	}
	args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom"}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	testkit.Write(t, s.dir, "page.html", page+probe)
	dom, err := exec.CommandContext(t.Context(), browser, append(args, "file://"+filepath.Join(s.dir, "page.html"))...).Output()
	testkit.Must(t, err)
	testkit.Has(t, string(dom), "<title>seen true,false,true,0,20,0</title>")
}
