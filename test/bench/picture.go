package main

import (
	"bytes"
	"fmt"
)

// picture draws a pair of bars for each row, on a scale of its own: Flux's better figure, and Windvane's.
func (rs results) picture() []byte {
	const (
		width, left, longest = 760, 210, 470
		top, pitch, bar      = 44, 40, 13
		theirs, ours         = "#a3acb9", "#0f766e"
	)
	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="system-ui, sans-serif" font-size="13" fill="#1f2937">
<title>Windvane against Flux. Shorter is better.</title>
<rect width="100%%" height="100%%" rx="8" fill="#fff"/>
`, width, top+pitch*len(rs.rows))
	draw := func(x, y int, length float64, colour, label string) {
		fmt.Fprintf(&out, `<rect x="%d" y="%d" width="%.1f" height="%d" rx="2" fill="%s"/><text x="%.1f" y="%d" font-size="12">%s</text>`+"\n",
			x, y, length, bar, colour, float64(x)+length+6, y+bar-2, label)
	}
	draw(left, 14, bar, theirs, "Flux, at its best")
	draw(left+260, 14, bar, ours, "Windvane")
	for i, r := range rs.rows {
		y, flux, own := top+i*pitch, r.flux(), r.figures[windvane.key]
		scale := longest / max(flux, own, 1)
		fmt.Fprintf(&out, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-12, y+bar+5, r.work)
		draw(left, y, flux*scale, theirs, r.format(flux))
		draw(left, y+bar+2, own*scale, ours, r.format(own))
	}
	out.WriteString("</svg>\n")
	return out.Bytes()
}
