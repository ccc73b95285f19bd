package chart

import (
	"fmt"
	"hash/crc32"
	"html/template"
	"image/color"
	"maps"
	"slices"
	"strings"
)

// processRow stands for processes among the stages and phases.
const processRow = "process"

// palette has a color for each stage and phase. The phases are shades of the
// wire's blue, but for the time that the client itself loses.
var palette = map[string]uint32{
	"walk": 0xe69f00, "pack": 0xf0d442, "wire": 0x0072b2, "parse": 0xcc79a7, "tool": 0x009e73,
	"apply": 0xd55e00, "wait": 0xb8a9d9, "other": 0x999999, "idle": 0xdddddd, processRow: 0x9a6a55,

	"wire.queue": 0xc9b18a, "wire.dns": 0x8c6d31, "wire.connect": 0xa6761d, "wire.tls": 0x7b4173, "wire.send": 0xb3dcf2,
	"wire.first_byte": 0x56b4e9, "wire.first_token": 0x2b93ce, "wire.stream": 0x004f7c,
	"wire.backoff": 0xc44e52, "wire.other": 0x0072b2,
}

var spareColors = []uint32{0x4e79a7, 0xf28e2b, 0x59a14f, 0xe15759, 0x76b7b2, 0xedc948, 0xb07aa1, 0x9c755f}

// colorOf takes the place of a name that is not ours among the others that are not.
func colorOf(name string, place int) uint32 {
	if known, ok := palette[name]; ok {
		return known
	}
	return spareColors[place%len(spareColors)]
}

func rgb(hex uint32) color.Color {
	return color.RGBA{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 0xff}
}

// paletteCSS makes a variable of each color, such as --wire-stream, which the dark theme can change.
func paletteCSS() string {
	var css strings.Builder
	for _, name := range slices.Sorted(maps.Keys(palette)) {
		fmt.Fprintf(&css, " %s: #%06x;", cssVariable(name), palette[name])
	}
	return ":root {" + css.String() + " }\n"
}

func cssVariable(name string) string { return "--" + strings.ReplaceAll(name, ".", "-") }

// cssColor never puts a name into the style unless it is one of ours.
func cssColor(name string) template.CSS {
	if _, ours := palette[name]; ours {
		return template.CSS("var(" + cssVariable(name) + ")")
	}
	place := crc32.ChecksumIEEE([]byte(name)) % uint32(len(spareColors))
	return template.CSS(fmt.Sprintf("#%06x", spareColors[place]))
}
