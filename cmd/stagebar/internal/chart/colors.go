package chart

import (
	"fmt"
	"image/color"
)

// palette has a color for each stage and phase. The phases are shades of the
// wire's blue, but for the time that the client itself loses.
var palette = map[string]uint32{
	"walk": 0xe69f00, "pack": 0xf0d442, "wire": 0x0072b2, "parse": 0xcc79a7, "tool": 0x009e73,
	"apply": 0xd55e00, "wait": 0xb8a9d9, "other": 0x999999, "idle": 0xdddddd,

	"wire.queue": 0xc9b18a, "wire.dns": 0x8c6d31, "wire.connect": 0xa6761d, "wire.tls": 0x7b4173, "wire.send": 0xb3dcf2,
	"wire.first_byte": 0x56b4e9, "wire.first_token": 0x2b93ce, "wire.stream": 0x004f7c, "wire.other": 0x0072b2,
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

func css(hex uint32) string { return fmt.Sprintf("#%06x", hex) }
